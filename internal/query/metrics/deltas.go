package metrics

import (
	"slices"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/annotations"
)

// The engine's rate discards a delta that began at or before the start of the window, and guesses it
// from the others: over 50, 1, 0, 9 it finds 13. Its table of functions, a global, is the only hook.
// A series without start times, which is any but one of deltas, still goes to the engine's own function.
func init() {
	replaceForDeltas("increase", increaseWeights)
	replaceForDeltas("rate", func(w deltaWindow) func(int) float64 {
		weight, seconds := increaseWeights(w), float64(w.end-w.start)/1000
		return func(i int) float64 { return weight(i) / seconds }
	})
	replaceForDeltas("irate", func(w deltaWindow) func(int) float64 {
		return func(i int) float64 {
			if i < len(w.starts)-1 {
				return 0
			}
			return 1000 / float64(w.timeOf(i)-w.starts[i])
		}
	})
}

// deltaWindow is the deltas of one series that end within a range selector's window.
type deltaWindow struct {
	promql.Series
	start, end int64
	starts     []int64
}

func (w deltaWindow) timeOf(i int) int64 {
	if len(w.Floats) > 0 {
		return w.Floats[i].T
	}
	return w.Histograms[i].T
}

// increaseWeights counts the share of each delta's interval that lies in the window. While the
// next delta is not due yet, it takes the rest of the window to go like the part before.
func increaseWeights(w deltaWindow) func(int) float64 {
	const lateness = 1.1 // the engine's own allowance
	last, stretch := len(w.starts)-1, 1.0
	if reported := w.timeOf(last); float64(w.end-reported) < lateness*float64(reported-w.starts[last]) {
		stretch = float64(w.end-w.start) / float64(reported-w.start)
	}
	return func(i int) float64 {
		return stretch * float64(w.timeOf(i)-max(w.starts[i], w.start)) / float64(w.timeOf(i)-w.starts[i])
	}
}

// replaceForDeltas makes a function a weighted sum of deltas.
func replaceForDeltas(name string, weights func(deltaWindow) func(int) float64) {
	standard := promql.FunctionCalls[name]
	promql.FunctionCalls[name] = func(vectors []promql.Vector, matrix promql.Matrix, args parser.Expressions, step *promql.EvalNodeHelper) (promql.Vector, annotations.Annotations) {
		if step.StartTimestamps == nil {
			return standard(vectors, matrix, args, step)
		}
		if w, onlyDeltas := windowOf(matrix[0], args[0], step); onlyDeltas {
			if sum, err := w.sum(weights(w)); err == nil {
				return append(step.Out, sum), nil
			}
		}
		return standard(vectors, matrix, args, step)
	}
}

func windowOf(series promql.Series, arg parser.Expr, step *promql.EvalNodeHelper) (w deltaWindow, onlyDeltas bool) {
	w.starts = step.StartTimestamps.Floats
	if len(series.Floats) == 0 {
		w.starts = step.StartTimestamps.Histograms
	}
	if len(w.starts) == 0 || len(w.starts) != len(series.Floats)+len(series.Histograms) || slices.Contains(w.starts, 0) {
		return w, false
	}
	ranged := arg.(*parser.MatrixSelector) // the engine makes one of a subquery too
	selector := ranged.VectorSelector.(*parser.VectorSelector)
	w.Series, w.end = series, step.Ts-selector.Offset.Milliseconds()
	w.start = w.end - ranged.Range.Milliseconds()
	return w, !selector.Anchored && !selector.Smoothed
}

// sum fails for histograms of kinds that cannot be added.
func (w deltaWindow) sum(weight func(int) float64) (sum promql.Sample, err error) {
	for i, point := range w.Floats {
		if share := weight(i); share != 0 {
			sum.F += share * point.F
		}
	}
	var scaled histogram.FloatHistogram
	for i, point := range w.Histograms {
		share := weight(i)
		if share == 0 {
			continue
		}
		point.H.CopyTo(&scaled)
		scaled.Mul(share)
		if sum.H == nil {
			sum.H = scaled.Copy()
		} else if _, _, _, err := sum.H.Add(&scaled); err != nil {
			return sum, err
		}
	}
	if sum.H != nil {
		sum.H.Compact(0).CounterResetHint = histogram.GaugeType
	}
	return sum, nil
}
