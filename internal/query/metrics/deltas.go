package metrics

import (
	"slices"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/promql"
)

// The engine's rate discards a delta that began at or before the start of the window, and guesses it from
// the others: over 50, 1, 0, 9 it finds 13. So over deltas, rate, increase and irate are weighted sums.

// weightFunc sets the weight of each delta of a window.
type weightFunc func(w *deltaWindow, weights []float64)

// deltaFunctions are the functions that have a meaning of their own over deltas.
var deltaFunctions = map[string]weightFunc{"increase": increaseWeights, "rate": rateWeights, "irate": irateWeights}

// deltaWindow is the deltas of one series that end within a range selector's window: at least one, and
// either floats or histograms. Times are in milliseconds.
type deltaWindow struct {
	start, end int64
	floats     []promql.FPoint
	histograms []promql.HPoint
	// starts has the time at which each delta began.
	starts []int64

	// These are only memory for sum.
	weights []float64
	scaled  histogram.FloatHistogram
}

func (w *deltaWindow) timeOf(i int) int64 {
	if len(w.floats) > 0 {
		return w.floats[i].T
	}
	return w.histograms[i].T
}

// increaseWeights counts the share of each delta's interval that lies in the window. While the
// next delta is not due yet, it takes the rest of the window to go like the part before.
func increaseWeights(w *deltaWindow, weights []float64) {
	const lateness = 1.1 // the engine's own allowance
	last := len(weights) - 1
	reported := w.timeOf(last)
	stretch := 1.0
	if float64(w.end-reported) < lateness*float64(reported-w.starts[last]) {
		stretch = float64(w.end-w.start) / float64(reported-w.start)
	}
	for i, began := range w.starts {
		ended := w.timeOf(i)
		weights[i] = stretch * float64(ended-max(began, w.start)) / float64(ended-began)
	}
}

func rateWeights(w *deltaWindow, weights []float64) {
	increaseWeights(w, weights)
	seconds := float64(w.end-w.start) / 1000
	for i := range weights {
		weights[i] /= seconds
	}
}

// irateWeights counts the last delta alone, over its own interval.
func irateWeights(w *deltaWindow, weights []float64) {
	clear(weights)
	last := len(weights) - 1
	weights[last] = 1000 / float64(w.timeOf(last)-w.starts[last])
}

// sumOf is the weighted sum of a window of deltas, if they can be added to each other.
func (w *deltaWindow) sumOf(window *promql.Series, starts *promql.StartTimestamps, start, end int64, weigh weightFunc) (float64, *histogram.FloatHistogram, bool) {
	w.start, w.end, w.floats, w.histograms = start, end, window.Floats, window.Histograms
	switch {
	case len(w.histograms) == 0:
		w.starts = starts.Floats
	case len(w.floats) == 0:
		w.starts = starts.Histograms
	default:
		return 0, nil, false
	}
	number, h, err := w.sum(weigh)
	return number, h, err == nil
}

// sum is a number or a histogram. It fails for histograms of kinds that cannot be added.
// A delta with no weight is left out, since it may be infinite.
func (w *deltaWindow) sum(weigh weightFunc) (number float64, h *histogram.FloatHistogram, err error) {
	w.weights = slices.Grow(w.weights[:0], len(w.starts))[:len(w.starts)]
	weigh(w, w.weights)
	for i, point := range w.floats {
		if w.weights[i] != 0 {
			number += w.weights[i] * point.F
		}
	}
	for i, point := range w.histograms {
		if w.weights[i] == 0 {
			continue
		}
		point.H.CopyTo(&w.scaled)
		w.scaled.Mul(w.weights[i])
		if h == nil {
			h = w.scaled.Copy()
			continue
		}
		if _, _, _, err := h.Add(&w.scaled); err != nil {
			return 0, nil, err
		}
	}
	if h != nil {
		h.Compact(0)
		h.CounterResetHint = histogram.GaugeType
	}
	return number, h, nil
}
