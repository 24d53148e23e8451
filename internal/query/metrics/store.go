// Package metrics answers PromQL over the lake, with Prometheus's own engine.
//
// It reads the few columns that a selector needs in Go, and holds a session of the
// SQL engine only for its snapshot and its place among the readers.
package metrics

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/tarnhq/tarn/internal/base/cache"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// Limits bound the memory of a query.
type Limits struct {
	// Series is how many series the selectors of one query may match.
	Series int
	// Samples is how many floats one query may load, and again how many it may compute at once.
	// All running queries together may load twice as many.
	Samples int
}

// DefaultLimits let a query load about 320 MB.
var DefaultLimits = Limits{Series: 200_000, Samples: 20_000_000}

// Lake is what a Store needs of a *lake.Lake, besides what its sessions read for it.
type Lake interface {
	IsLocal(file catalog.File) bool
	ReadFile(ctx context.Context, file catalog.File, with lake.ReadOptions, read func(*pages.File) error) error
	ReadSlice(ctx context.Context, table catalog.Table, slice catalog.Slice, batch *rows.Batch) error
}

// Store answers each request from one tenant's points at one snapshot. No answer depends on the order in
// which the points arrived, or on the files that hold them. It is safe for concurrent use.
type Store struct {
	lake     Lake
	sessions *session.Engine
	limits   Limits
	promQL   *promql.Engine
	contents *cache.Cache[string, []*group]
	// loaded is the samples that the running queries hold.
	loaded atomic.Int64
}

var syntax = parser.NewParser(parser.Options{EnableUnquotedUTF8Names: true})

// New returns the metrics of a lake.
func New(l Lake, sessions *session.Engine, limits Limits) *Store {
	engine := promql.NewEngine(promql.EngineOpts{
		Parser:                   syntax,
		MaxSamples:               limits.Samples,
		Timeout:                  24 * time.Hour, // the caller's context holds the real deadline
		NoStepSubqueryIntervalFn: func(int64) int64 { return time.Minute.Milliseconds() },
		EnableAtModifier:         true,
		EnableNegativeOffset:     true,
		UseStartTimestamps:       true, // only deltas have them, which is how rate tells them apart
	})
	return &Store{lake: l, sessions: sessions, limits: limits, promQL: engine, contents: newContentsCache()}
}

// reading is one request's view of one tenant at one snapshot. It is for one goroutine, and must be closed.
type reading struct {
	*Store
	tenant  string
	session *session.Session
	// wasRead has the id of every file whose points were read, of the fileCount that the table has.
	wasRead   map[int64]bool
	fileCount int
	// series and samples count against the limits.
	series, samples int
	// shared is how many of the samples have been added to Store.loaded.
	shared int
}

func (s *Store) begin(ctx context.Context, tenant string) (*reading, error) {
	pinned, err := s.sessions.Pin(ctx, lake.Newest)
	if err != nil {
		return nil, err
	}
	return &reading{Store: s, tenant: tenant, session: pinned, wasRead: map[int64]bool{}}, nil
}

func (r *reading) close() {
	r.loaded.Add(int64(-r.shared))
	r.session.Close()
}

func (r *reading) stats() session.Stats {
	return session.Stats{FilesRead: len(r.wasRead), FilesSkipped: r.fileCount - len(r.wasRead)}
}

func (r *reading) overLimit() bool {
	return r.series > r.limits.Series || r.samples > r.limits.Samples
}

// checkLimits refuses a query that has outgrown its own limits or the shared one.
func (r *reading) checkLimits() error {
	const remedy = "Narrow its time range, or add label matchers"
	together := r.loaded.Add(int64(r.samples - r.shared))
	r.shared = r.samples
	switch {
	case r.series > r.limits.Series:
		return errs.TooLarge.Errorf("the query matches more than %d series. %s", r.limits.Series, remedy)
	case r.samples > r.limits.Samples:
		return errs.TooLarge.Errorf("the query would load more than %d samples. %s", r.limits.Samples, remedy)
	case together > 2*int64(r.limits.Samples):
		return errs.TooLarge.Errorf("the running queries would together load more than %d samples. Try again, or narrow this one", 2*r.limits.Samples)
	}
	return nil
}
