package metrics

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/session"
)

// MaxSteps is Prometheus's own limit on the steps of a range query.
const MaxSteps = 11_000

// Query is PromQL over a range of times, or at End alone if Step is zero.
type Query struct {
	Tenant     string
	PromQL     string
	Start, End time.Time
	Step       time.Duration
	// Lookback is how old the sample of an instant may be. Zero means five minutes.
	Lookback time.Duration
}

// Result is the answer to a Query.
type Result struct {
	promql.Result
	WarningTexts, InfoTexts []string
	Stats                   session.Stats
}

// EvaluationError is a query that is well formed, but has no answer on this data, as when a join matches many to many.
// Its kind is errs.BadInput. Prometheus's API tells it from a query that cannot be parsed.
type EvaluationError struct{ Cause error }

func (e *EvaluationError) Error() string { return e.Cause.Error() }

// Query evaluates PromQL.
func (s *Store) Query(ctx context.Context, q Query) (*Result, error) {
	adapter := newQuerier()
	prepared, err := s.prepare(ctx, q, adapter.queryable())
	if err != nil {
		return nil, err
	}
	// It is not closed: that would only hand the result's memory to the next query.
	statement := prepared.Statement().(*parser.EvalStmt)
	spellings := translateLabelNames(statement)
	adapter.reading, err = s.begin(ctx, q.Tenant)
	if err != nil {
		return nil, err
	}
	defer adapter.reading.close()
	adapter.evaluateWindows(ctx, statement)
	adapter.rateCalls = findRateCalls(statement.Expr)
	result := &Result{Result: *prepared.Exec(ctx)}
	if result.Err != nil {
		return nil, s.explain(ctx, adapter.failure, result.Err)
	}
	result.Stats = adapter.reading.stats()
	result.Warnings.Merge(adapter.notes)
	switch value := result.Value.(type) {
	case promql.Vector:
		for i := range value {
			value[i].Metric = restoreSpellings(value[i].Metric, spellings)
		}
	case promql.Matrix:
		for i := range value {
			value[i].Metric = restoreSpellings(value[i].Metric, spellings)
		}
	}
	const mostNotes = 10
	result.WarningTexts, result.InfoTexts = result.Warnings.AsStrings(q.PromQL, mostNotes, mostNotes)
	slices.Sort(result.WarningTexts)
	slices.Sort(result.InfoTexts)
	return result, nil
}

func (s *Store) prepare(ctx context.Context, q Query, from storage.Queryable) (prepared promql.Query, err error) {
	if err := CheckSize(q.PromQL); err != nil {
		return nil, err
	}
	options := promql.NewPrometheusQueryOpts(false, q.Lookback, nil)
	switch {
	case q.Step == 0:
		prepared, err = s.promQL.NewInstantQuery(ctx, from, options, q.PromQL, q.End)
	case q.Step < time.Millisecond:
		return nil, errs.BadInput.Errorf(`invalid parameter "step": it must be at least 1ms`)
	case q.End.Sub(q.Start)/q.Step > MaxSteps:
		return nil, errs.BadInput.Errorf(`invalid parameter "step": it makes more than %d points in each series; raise it, or narrow the time range`, MaxSteps)
	default:
		prepared, err = s.promQL.NewRangeQuery(ctx, from, options, q.PromQL, q.Start, q.End, q.Step)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), errs.BadInput.Errorf(`invalid parameter "query": %w`, err))
	}
	return prepared, nil
}

// explain says why a query failed. The engine's own error counts only if the context and the storage have none.
func (s *Store) explain(ctx context.Context, ofStorage, ofEngine error) error {
	if err := cmp.Or(ctx.Err(), ofStorage); err != nil {
		return err
	}
	if errors.As(ofEngine, new(promql.ErrTooManySamples)) {
		return errs.TooLarge.Errorf("the query would compute more than %d samples at once. Raise its step, narrow its time range, or add label matchers", s.limits.Samples)
	}
	return errs.BadInput.Wrap(&EvaluationError{Cause: ofEngine})
}

// Series gives every type of result but a string one shape. A scalar is a series without labels.
func (r *Result) Series() promql.Matrix {
	switch value := r.Value.(type) {
	case promql.Matrix:
		return value
	case promql.Scalar:
		return promql.Matrix{{Floats: []promql.FPoint{{T: value.T, F: value.V}}}}
	case promql.Vector:
		all := make(promql.Matrix, len(value))
		for i, s := range value {
			all[i].Metric = s.Metric
			if s.H != nil {
				all[i].Histograms = []promql.HPoint{{T: s.T, H: s.H}}
			} else {
				all[i].Floats = []promql.FPoint{{T: s.T, F: s.F}}
			}
		}
		return all
	default:
		return nil
	}
}
