package metrics

import (
	"context"

	"github.com/prometheus/prometheus/promql/parser"
)

// Prepared is what a query has done before the engine starts.
type Prepared struct {
	// Samples is how many it holds.
	Samples int
	// Windows is how many calls it has computed for the engine.
	Windows int
}

// Prepare takes a query that far.
func (s *Store) Prepare(ctx context.Context, q Query) (done Prepared, err error) {
	adapter := newQuerier()
	prepared, err := s.prepare(ctx, q, adapter.queryable())
	if err != nil {
		return done, err
	}
	adapter.reading, err = s.begin(ctx, q.Tenant)
	if err != nil {
		return done, err
	}
	defer adapter.reading.close()
	statement := prepared.Statement().(*parser.EvalStmt)
	callsBefore := countCalls(statement)
	adapter.evaluateWindows(ctx, statement)
	done.Windows = callsBefore - countCalls(statement)
	for _, set := range adapter.prepared {
		for _, t := range set.rest {
			done.Samples += len(t.samples)
		}
	}
	return done, adapter.failure
}

func countCalls(statement *parser.EvalStmt) (calls int) {
	parser.Inspect(statement.Expr, func(node parser.Node, _ []parser.Node) error {
		if _, isCall := node.(*parser.Call); isCall {
			calls++
		}
		return nil
	})
	return calls
}
