package metrics

import (
	"cmp"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/promql/parser/posrange"

	"github.com/tarnhq/tarn/internal/base/errs"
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
	return !o.exact && (*o.place).Type() == parser.ValueTypeVector && o.grid.start <= o.grid.end && o.grid.fitsEngine()
}

func (c *costing) statementOf(expr parser.Expr, g grid) *parser.EvalStmt {
	statement := &parser.EvalStmt{Expr: expr, Start: time.UnixMilli(g.start), End: time.UnixMilli(g.start), LookbackDelta: millisDuration(c.lookback)}
	if g.steps() > 1 { // a single step stays an instant query, which keeps the order of its series
		statement.End = time.UnixMilli(g.end)
		statement.Interval = millisDuration(g.step)
	}
	return statement
}

// evaluateNow evaluates an operand, and puts a selector of its result in its place.
func (c *costing) evaluateNow(o operand) (estimate, error) {
	at := (*o.place).PositionRange()
	result, err := c.evaluate(c.statementOf(*o.place, o.grid), o.estimate)
	if err != nil {
		return estimate{}, err
	}
	set, err := c.setOfResult(result.Series(), o.grid)
	if err != nil {
		return estimate{}, err
	}
	selector := c.querier.selectorOf(set, at)
	*o.place = selector
	return selection{VectorSelector: selector, seriesSet: set, window: 1}.atEachStep(o.grid), nil
}

// compute costs and evaluates an expression whose result Tarn needs. It also returns what it has counted for that.
func (c *costing) compute(expr parser.Expr, g grid) (all promql.Matrix, bytes int, err error) {
	if g.start > g.end {
		return nil, 0, nil
	}
	if !g.fitsEngine() {
		return nil, 0, errs.BadInput.Errorf("the time of a subquery is out of range")
	}
	cost, err := c.of(expr, g)
	if err != nil {
		return nil, 0, err
	}
	result, err := c.evaluate(c.statementOf(expr, g), cost)
	if err != nil {
		return nil, 0, err
	}
	return result.Series(), int(cost.held), c.querier.reading.take(cost.held)
}

// store returns an expression that gives the series which Tarn has computed. It gives back the bytes that were counted for them.
func (c *costing) store(all promql.Matrix, bytes int, g grid, at posrange.PositionRange) (*parser.Call, error) {
	set, err := c.setOfResult(all, g)
	c.querier.reading.bytes -= bytes
	return c.querier.readBack(set, at), cmp.Or(err, c.querier.reading.checkLimits())
}

// setOfResult empties the matrix.
func (c *costing) setOfResult(all promql.Matrix, g grid) (*seriesSet, error) {
	set := &seriesSet{}
	for i, series := range all {
		t := trackOfResult(series, g)
		all[i] = promql.Series{}
		set.rest = append(set.rest, t)
		size := t.size()
		set.bytes += size
		if err := c.querier.reading.take(float64(size)); err != nil {
			return nil, err
		}
	}
	return set, nil
}

func (q *querier) selectorOf(set *seriesSet, at posrange.PositionRange) *parser.VectorSelector {
	selector := &parser.VectorSelector{LabelMatchers: []*labels.Matcher{{Name: model.MetricNameLabel}}, PosRange: at}
	q.prepared[selector.LabelMatchers[0]] = set
	return selector
}

// readBack gives the samples that a set has at the steps. It needs no lookback, and the engine checks that no two
// series have the same labels at one step.
func (q *querier) readBack(set *seriesSet, at posrange.PositionRange) *parser.Call {
	ranged := &parser.MatrixSelector{VectorSelector: q.selectorOf(set, at), Range: time.Millisecond, EndPos: at.End}
	return &parser.Call{Func: parser.Functions["last_over_time"], Args: parser.Expressions{ranged}, PosRange: at}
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
