package metrics

import (
	"context"

	"github.com/prometheus/prometheus/promql/parser"
)

// SamplesPrepared is how many a query holds before the engine starts.
func (s *Store) SamplesPrepared(ctx context.Context, q Query) (samples int, err error) {
	adapter := newQuerier()
	prepared, err := s.prepare(ctx, q, adapter.queryable())
	if err != nil {
		return 0, err
	}
	if adapter.reading, err = s.begin(ctx, q.Tenant); err != nil {
		return 0, err
	}
	defer adapter.reading.close()
	adapter.evaluateWindows(ctx, prepared.Statement().(*parser.EvalStmt))
	for _, set := range adapter.prepared {
		for _, t := range set.rest {
			samples += len(t.samples)
		}
	}
	return samples, adapter.failure
}
