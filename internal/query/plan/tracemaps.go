package plan

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/base/panics"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
)

// TraceCandidates returns, for each file of spans, the rows that may belong to some traces.
func (r *Reader) TraceCandidates(ctx context.Context, files []catalog.File, ids []string) []intervals.Set {
	if !r.planner.lake.IsRemote() {
		r.planner.traceMaps.noteLookup(ctx, r.Session, files, len(ids))
	}
	hashes := sidecar.HashTraces(ids...)
	return r.planner.rowsOfEach(files, func(file catalog.File) intervals.Set {
		if traces := r.Session.Cache().TraceMap(file.Key); traces != nil {
			return traces.Rows(hashes)
		}
		return r.probeSidecar(ctx, file, ids)
	})
}

func (r *Reader) probeSidecar(ctx context.Context, file catalog.File, ids []string) intervals.Set {
	var all []intervals.Span
	err := r.Session.ReadSidecar(ctx, file, func(index *sidecar.Index) error {
		for _, id := range ids {
			found, err := index.TraceRows(id)
			if err != nil {
				return err
			}
			all = append(all, found...)
		}
		return nil
	})
	if err != nil {
		return allRows(file)
	}
	return intervals.Of(all...)
}

const (
	// manyProbes, each of one sidecar for one trace, are a noticeable part of a query.
	manyProbes = 8
	// maxLookupGap is the longest time between two look-ups after which more are expected.
	maxLookupGap = 20 * time.Second
)

// traceMapLoader caches files' trace maps once someone is searching for traces, or opening one after another.
// A map says where a file has each trace. It is loaded in the background, since that costs more than one query saves by it.
//
// It is safe for concurrent use. No query waits for it, and no answer depends on it.
type traceMapLoader struct {
	lastLookup atomic.Pointer[time.Time]
	// loading is held by the one goroutine that loads.
	loading sync.Mutex
}

func (l *traceMapLoader) noteLookup(ctx context.Context, s *session.Session, files []catalog.File, traces int) {
	if len(files)*traces < manyProbes {
		return
	}
	last := l.lastLookup.Swap(new(time.Now()))
	if last == nil || time.Since(*last) > maxLookupGap {
		return
	}
	lacksMap := func(file catalog.File) bool { return s.Cache().TraceMap(file.Key) == nil }
	if !slices.ContainsFunc(files, lacksMap) {
		return
	}
	if !l.loading.TryLock() {
		return
	}
	// It may outlast the session's snapshot, since a file that has gone is only skipped.
	load := panics.Guard(func() error {
		loadTraceMaps(context.WithoutCancel(ctx), s, files)
		return nil
	})
	go func() {
		defer l.loading.Unlock()
		_ = load()
	}()
}

// loadTraceMaps caches those of the newest files, as far as they fit together.
func loadTraceMaps(ctx context.Context, s *session.Session, files []catalog.File) {
	cache := s.Cache()
	room := cache.TraceMapLimit() * 7 / 8 // the rest is for the cache's own overhead, so that the last map evicts no other
	for i := len(files) - 1; i >= 0 && room > 0; i-- {
		if traces := cache.TraceMap(files[i].Key); traces != nil {
			room -= traces.Bytes()
			continue
		}
		_ = s.ReadSidecar(ctx, files[i], func(index *sidecar.Index) error { // without its map, a file is only slower
			if index.TraceMapBytes() > cache.MaxTraceMapBytes() {
				return nil
			}
			room -= index.TraceMapBytes()
			if room < 0 {
				return nil
			}
			traces, err := index.TraceMap()
			if traces != nil {
				cache.KeepTraceMap(files[i].Key, traces)
			}
			return err
		})
	}
}
