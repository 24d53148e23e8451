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

const (
	// manyProbes, each of one sidecar for one trace, are a noticeable part of a query.
	manyProbes = 8
	// browsingPause is the longest between two look-ups after which more are expected.
	browsingPause = 20 * time.Second
)

// browsing notices that someone is searching for traces, or opening one after another.
type browsing struct {
	lastLookUp atomic.Pointer[time.Time]
	loading    sync.Mutex
}

// prepareTraceMaps loads the maps in the background, since that costs more than one query saves by them.
func (r *Reader) prepareTraceMaps(ctx context.Context, files []catalog.File, traces int) {
	session, b := r.Session, &r.browsing
	if r.lake.IsRemote() || len(files)*traces < manyProbes {
		return
	}
	if last := b.lastLookUp.Swap(new(time.Now())); last == nil || time.Since(*last) > browsingPause {
		return
	}
	if !slices.ContainsFunc(files, func(file catalog.File) bool { return session.Cache().TraceMap(file.Key) == nil }) || !b.loading.TryLock() {
		return
	}
	// It may outlast the snapshot, since a file that has gone is only skipped.
	load := panics.Guard(func() error { loadTraceMaps(context.WithoutCancel(ctx), session, files); return nil })
	go func() {
		defer b.loading.Unlock()
		_ = load()
	}()
}

// loadTraceMaps caches those of the newest files, as far as they fit together.
func loadTraceMaps(ctx context.Context, session *session.Session, files []catalog.File) {
	cache := session.Cache()
	room := cache.TraceMapLimit() * 7 / 8
	for i := len(files) - 1; i >= 0 && room > 0; i-- {
		if traces := cache.TraceMap(files[i].Key); traces != nil {
			room -= traces.Bytes()
			continue
		}
		_ = session.ReadSidecar(ctx, files[i], func(index *sidecar.Index) error { // without its map, a file is only slower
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

func (r *Reader) traceRows(ctx context.Context, file catalog.File, ids []string, hashes sidecar.TraceHashes) intervals.Set {
	if traces := r.Session.Cache().TraceMap(file.Key); traces != nil {
		return traces.Rows(hashes)
	}
	var all []intervals.Span
	err := r.Session.ReadSidecar(ctx, file, func(index *sidecar.Index) error {
		for _, id := range ids {
			found, err := index.TraceRows(id)
			all = append(all, found...)
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return intervals.Set{{To: file.Rows - 1}}
	}
	return intervals.Of(all...)
}
