package metrics

import (
	"math"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
)

// longLoop is the work for one series from which the engine must look at its deadline within a series too.
const longLoop = maxWork / 50

// evaluate has the engine run a statement that has been costed. When it returns, the caller must count the result.
func (c *costing) evaluate(statement *parser.EvalStmt, cost estimate) (*Result, error) {
	r := c.querier.reading
	before := r.bytes
	if err := r.take(cost.needs()); err != nil {
		return nil, err
	}
	engine := r.engine
	if c.longestLoop > longLoop {
		engine = r.watchfulEngine
	}
	// The engine takes only text, so it is given some, and then the statement in place of that.
	query, err := engine.NewInstantQuery(c.ctx, c.querier.queryable(), nil, "0", statement.End)
	if err != nil {
		return nil, err
	}
	*query.Statement().(*parser.EvalStmt) = *statement
	// It is not closed: that would only hand the result's memory to the next query.
	result := &Result{Result: *query.Exec(c.ctx)}
	if result.Err != nil {
		return nil, r.explain(c.querier.failure, result.Err)
	}
	c.querier.notes.Merge(result.Warnings)
	r.bytes = before + int(cost.notes) - cost.loaded
	return result, nil
}

func (c *costing) canEvaluate(o operand) bool {
	if c.querier == nil || c.lookback < 1 { // the result is read back by a selector, which needs a lookback
		return false
	}
	const farthest = math.MaxInt64 / int64(time.Millisecond) // the engine takes a statement's times in nanoseconds
	g := o.grid
	return !o.exact && (*o.place).Type() == parser.ValueTypeVector && -farthest < g.start && g.start <= g.end && g.end < farthest
}

// evaluateNow evaluates an operand, and puts a selector of its result in its place.
func (c *costing) evaluateNow(o operand) (estimate, error) {
	statement := &parser.EvalStmt{
		Expr: *o.place, Start: time.UnixMilli(o.grid.start), End: time.UnixMilli(o.grid.start),
		LookbackDelta: time.Duration(c.lookback) * time.Millisecond,
	}
	if o.grid.steps() > 1 { // a single step stays an instant query, which keeps the order of its series
		statement.End = time.UnixMilli(o.grid.end)
		statement.Interval = time.Duration(o.grid.step) * time.Millisecond
	}
	selector := &parser.VectorSelector{
		LabelMatchers: []*labels.Matcher{{Name: model.MetricNameLabel}},
		PosRange:      statement.Expr.PositionRange(),
	}
	result, err := c.evaluate(statement, o.estimate)
	if err != nil {
		return estimate{}, err
	}
	*o.place = selector
	set := &seriesSet{}
	all := result.Series()
	for i, series := range all {
		t := trackOfResult(series, o.grid)
		all[i] = promql.Series{}
		set.rest = append(set.rest, t)
		size := t.size()
		set.bytes += size
		if err := c.querier.reading.take(float64(size)); err != nil {
			return estimate{}, err
		}
	}
	c.querier.prepared[selector.LabelMatchers[0]] = set
	return selection{VectorSelector: selector, seriesSet: set, window: 1}.atEachStep(o.grid), nil
}

// trackOfResult ends each run of points with a gap, so that a selector finds a point at its own step alone.
func trackOfResult(series promql.Series, g grid) *track {
	floats, histograms := series.Floats, series.Histograms
	t := &track{labels: series.Metric, samples: make([]sample, 0, len(floats)+len(histograms)+1)}
	add := func(s sample, h *histogram.FloatHistogram) {
		t.samples = append(t.samples, s)
		if len(series.Histograms) > 0 {
			t.histograms = append(t.histograms, h)
		}
	}
	for len(floats)+len(histograms) > 0 {
		if len(histograms) == 0 || len(floats) > 0 && floats[0].T < histograms[0].T {
			add(sample{floats[0].T, floats[0].F}, nil)
			floats = floats[1:]
		} else {
			add(sample{time: histograms[0].T}, histograms[0].H)
			histograms = histograms[1:]
		}
		next := t.samples[len(t.samples)-1].time + g.step
		continues := len(floats) > 0 && floats[0].T == next || len(histograms) > 0 && histograms[0].T == next
		if !continues && next <= g.end {
			add(sample{next, gapValue}, nil)
		}
	}
	return t
}
