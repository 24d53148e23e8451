// Package metrics answers PromQL over the lake, with Prometheus's own engine.
//
// It reads the few columns that a selector needs in Go, and holds a session of the
// SQL engine only for its snapshot and its place among the readers.
package metrics

import (
	"context"
	"time"

	"github.com/prometheus/prometheus/promql"

	"github.com/tarnhq/tarn/internal/base/cache"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
)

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
	// watchfulEngine looks at its deadline at every sample, and engine only at every series, which is faster.
	engine, watchfulEngine *promql.Engine
	contents               *cache.Cache[string, []*group]
	budget                 *budget
	// turn is held by the one query that may wait for the budget.
	turn chan struct{}
}

// New returns the metrics of a lake.
func New(l Lake, sessions *session.Engine, limits Limits) *Store {
	options := promql.EngineOpts{
		Parser:                   syntax,
		MaxSamples:               int(limits.Memory / sampleBytes),
		Timeout:                  24 * time.Hour, // the caller's context holds the real deadline
		NoStepSubqueryIntervalFn: func(int64) int64 { return defaultSubqueryStep.Milliseconds() },
		EnableAtModifier:         true,
		EnableNegativeOffset:     true,
		UseStartTimestamps:       true, // gauges and Prometheus's own series have none
	}
	watchful := options
	watchful.EnableQueryCost = true
	return &Store{
		lake: l, sessions: sessions, limits: limits, contents: newContentsCache(),
		engine: promql.NewEngine(options), watchfulEngine: promql.NewEngine(watchful),
		budget: newBudget(int(limits.Memory + limits.Memory/7)), turn: make(chan struct{}, 1),
	}
}
