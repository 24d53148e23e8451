package planner

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarnhq/tarn/internal/catalog"
	"github.com/tarnhq/tarn/internal/intervals"
	"github.com/tarnhq/tarn/internal/pages"
	"github.com/tarnhq/tarn/internal/panics"
	"github.com/tarnhq/tarn/internal/sidecar"
)

const (
	// manyTraces cost about as much to look up in a sidecar as all its traces do to load.
	manyTraces = 16
	// manySidecars are a noticeable part of a look-up.
	manySidecars = 8
	// browsingPause is the longest between two look-ups after which more are expected.
	browsingPause = 20 * time.Second
)

// browsing notices that someone is opening one trace after another.
type browsing struct {
	lastLookUp atomic.Pointer[time.Time]
	loading    sync.Mutex
}

// prepareTraceMaps loads the maps at once for a look-up that repays it, and in the background for a run of them.
func (r *Reader) prepareTraceMaps(ctx context.Context, files []catalog.File, traces int) {
	switch cache, p := r.Session.Cache(), r.Planner; {
	case r.lake.IsRemote():
	case traces >= manyTraces:
		p.loadTraceMaps(ctx, cache, files)
	case len(files) >= manySidecars && slices.ContainsFunc(files, func(file catalog.File) bool { return cache.TraceMap(file.Key) == nil }):
		if last := p.browsing.lastLookUp.Swap(new(time.Now())); last == nil || time.Since(*last) > browsingPause || !p.browsing.loading.TryLock() {
			return
		}
		// It needs no snapshot, since a file that has gone is only skipped.
		load := panics.Guard(func() error { p.loadTraceMaps(context.WithoutCancel(ctx), cache, files); return nil })
		go func() {
			defer p.browsing.loading.Unlock()
			_ = load()
		}()
	}
}

// loadTraceMaps caches those of the newest files, as far as they fit together.
func (p *Planner) loadTraceMaps(ctx context.Context, cache *pages.Cache, files []catalog.File) {
	room := int64(pages.TraceMapBytes * 7 / 8)
	for _, file := range slices.Backward(files) {
		traces := cache.TraceMap(file.Key)
		if traces == nil && 2*file.SidecarSize < min(room, pages.TraceMapBytes/4) && ctx.Err() == nil { // a map is under twice its sidecar's size
			if p.lake.ReadSidecar(ctx, file, func(index *sidecar.Index) (err error) { traces, err = index.TraceMap(); return err }) == nil && traces != nil {
				cache.KeepTraceMap(file.Key, traces)
			}
		}
		if traces != nil {
			room -= int64(traces.Bytes())
		}
	}
}

func (r *Reader) traceRows(ctx context.Context, file catalog.File, ids []string) intervals.Set {
	if traces := r.Session.Cache().TraceMap(file.Key); traces != nil {
		return traces.Rows(ids)
	}
	var all []intervals.Span
	err := r.Session.ReadSidecar(ctx, file, func(index *sidecar.Index) error {
		for _, id := range ids {
			found, err := index.TraceRows(id)
			if all = append(all, found...); err != nil {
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
