package metrics

import (
	"math"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/schema"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/annotations"
)

// rateCall is a call of one of deltaFunctions on a range selector.
//
// The engine takes its functions from one table, which every user of Prometheus in the process shares, so Tarn
// cannot give it a rate of its own. Instead, when such a selector turns out to match deltas, Tarn computes the call
// and hands the engine the results as if they were stored: rate(x[5m]) becomes last_over_time(x[1ms]), over series
// whose sample at any time is the rate of the window that ends then. The selector keeps its offset and its @, so the
// engine still decides which window each step reads, in subqueries too. A call that matches no deltas is left alone.
type rateCall struct {
	call     *parser.Call
	ranged   *parser.MatrixSelector
	selector *parser.VectorSelector
}

// findRateCalls lists them by their selector's first matcher, which is how Select knows a selector.
func findRateCalls(expr parser.Expr) map[*labels.Matcher]rateCall {
	calls := map[*labels.Matcher]rateCall{}
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		call, isCall := node.(*parser.Call)
		if !isCall || deltaFunctions[call.Func.Name] == nil {
			return nil
		}
		ranged, isSelector := call.Args[0].(*parser.MatrixSelector)
		if !isSelector { // the results of a subquery are not deltas
			return nil
		}
		selector := ranged.VectorSelector.(*parser.VectorSelector)
		if !selector.Anchored && !selector.Smoothed {
			calls[selector.LabelMatchers[0]] = rateCall{call: call, ranged: ranged, selector: selector}
		}
		return nil
	})
	return calls
}

// takeOver rewrites the call, and returns the series of its results. It must run before the engine evaluates
// anything, as Select does. The warnings of the call are added to notes while the engine reads those series.
func (c rateCall) takeOver(loaded *seriesSet, notes *annotations.Annotations) storage.SeriesSet {
	// The engine's own function is given the call as it was written, and a time to which the offset has been applied.
	selector := *c.selector
	selector.Offset = 0
	ranged := *c.ranged
	ranged.VectorSelector = &selector
	function := &rateFunction{
		weights:       deltaFunctions[c.call.Func.Name],
		standard:      promql.FunctionCalls[c.call.Func.Name],
		args:          parser.Expressions{&ranged},
		length:        ranged.Range.Milliseconds(),
		wantsCounters: windowFunctions[c.call.Func.Name],
		statsOnly:     selector.SkipHistogramBuckets,
		notes:         notes,
	}

	c.call.Func = parser.Functions["last_over_time"]
	c.ranged.Range = time.Millisecond
	c.selector.SkipHistogramBuckets = false
	return rateSet{seriesSet: loaded, function: function}
}

// rateFunction is what a rateCall computes of each window.
type rateFunction struct {
	weights weightFunc
	// standard is the engine's own function. It gets every window that holds anything but deltas.
	standard promql.FunctionCall
	args     parser.Expressions
	// length is that of a window, in milliseconds.
	length int64
	// wantsCounters says that the engine would note a name that is not a counter's.
	wantsCounters bool
	// statsOnly says that the query uses only the count and the sum of histograms.
	statsOnly bool
	notes     *annotations.Annotations
}

type rateSet struct {
	*seriesSet
	function *rateFunction
}

func (s rateSet) At() storage.Series { return rateSeries{input: s.current, function: s.function} }

type rateSeries struct {
	input    *track
	function *rateFunction
}

// Labels lack the name, which rate drops and last_over_time would keep.
func (s rateSeries) Labels() labels.Labels {
	return s.input.labels.DropReserved(schema.IsMetadataLabel)
}

// Iterator takes over the memory of the iterator before it.
func (s rateSeries) Iterator(previous chunkenc.Iterator) chunkenc.Iterator {
	it, reusable := previous.(*rateIterator)
	if !reusable {
		it = &rateIterator{}
	}
	it.reset(s.function, s.input)
	return it
}

// rateIterator computes the results of one series, each when the engine asks for it. It never ends: where a
// window has no result, its sample is a gap.
//
// It serves only a selector whose range is a millisecond. To read the step at a time T, the engine seeks the start
// of that range, T-1, or calls Next if it is there already. Either leads to the window that ends at T.
type rateIterator struct {
	*rateFunction
	// points and starts are those of the whole series, without its gaps.
	points    promql.Series
	starts    promql.StartTimestamps
	hasDeltas bool
	// suspectName is the series' name, if a float result has yet to note that it is not a counter's.
	suspectName string

	// end is that of the current window, and floats and histograms say which points it holds.
	end                int64
	floats, histograms struct{ from, to int }
	// number and histogram are its result.
	number    float64
	histogram *histogram.FloatHistogram

	// These are only memory for the functions' arguments.
	deltas       deltaWindow
	window       [1]promql.Series
	windowStarts promql.StartTimestamps
	helper       promql.EvalNodeHelper
}

func (it *rateIterator) reset(function *rateFunction, input *track) {
	it.rateFunction = function
	it.hasDeltas = input.hasDeltas()
	it.read(input)
	it.suspectName = ""
	name := input.labels.Get(model.MetricNameLabel)
	if it.wantsCounters && !isCounterName(name) {
		it.suspectName = name
	}
	it.end = beforeAnyPoint
	it.floats.from, it.floats.to = 0, 0
	it.histograms.from, it.histograms.to = 0, 0
}

// beforeAnyPoint leaves room to subtract the length of a window.
const beforeAnyPoint = math.MinInt64 / 2

// read takes the points of a series as the engine would.
func (it *rateIterator) read(input *track) {
	it.points = promql.Series{Metric: input.labels, Floats: it.points.Floats[:0], Histograms: it.points.Histograms[:0]}
	it.starts.Reset()
	position := &cursor{track: input, index: -1}
	var samples chunkenc.Iterator = position
	if it.statsOnly {
		samples = promql.NewHistogramStatsIterator(position)
	}
	for kind := samples.Next(); kind != chunkenc.ValNone; kind = samples.Next() {
		at, number := position.At()
		if kind == chunkenc.ValFloat {
			if !value.IsStaleNaN(number) {
				it.points.Floats = append(it.points.Floats, promql.FPoint{T: at, F: number})
				it.starts.Floats = append(it.starts.Floats, position.AtST())
			}
			continue
		}
		h := input.histograms[position.index] // it needs no copy, since no function changes the points of its window
		if it.statsOnly {
			_, h = samples.AtFloatHistogram(nil)
		}
		if !value.IsStaleNaN(h.Sum) {
			it.points.Histograms = append(it.points.Histograms, promql.HPoint{T: at, H: h})
			it.starts.Histograms = append(it.starts.Histograms, position.AtST())
		}
	}
}

func (it *rateIterator) Next() chunkenc.ValueType { return it.moveTo(it.end + 1) }

func (it *rateIterator) Seek(rangeStart int64) chunkenc.ValueType { //nolint:govet // Prometheus's interface fixes the signature
	return it.moveTo(max(rangeStart+1, it.end))
}

// moveTo computes the window that ends at a time, which is not before the last.
func (it *rateIterator) moveTo(end int64) chunkenc.ValueType {
	it.end = end
	start := end - it.length
	it.floats.to = firstAfter(it.points.Floats, it.floats.to, end)
	it.floats.from = firstAfter(it.points.Floats[:it.floats.to], it.floats.from, start)
	it.histograms.to = firstHistogramAfter(it.points.Histograms, it.histograms.to, end)
	it.histograms.from = firstHistogramAfter(it.points.Histograms[:it.histograms.to], it.histograms.from, start)

	found := it.apply()
	switch {
	case !found:
		it.number = gapValue
	case it.histogram != nil:
		return chunkenc.ValFloatHistogram
	case it.suspectName != "":
		it.notes.Add(annotations.NewPossibleNonCounterInfo(it.suspectName, it.args[0].PositionRange()))
		it.suspectName = ""
	}
	return chunkenc.ValFloat
}

// apply sets the result of the current window, if it has one.
func (it *rateIterator) apply() (found bool) {
	if it.floats.from == it.floats.to && it.histograms.from == it.histograms.to {
		return false
	}
	it.window[0] = promql.Series{
		Metric:     it.points.Metric,
		Floats:     it.points.Floats[it.floats.from:it.floats.to],
		Histograms: it.points.Histograms[it.histograms.from:it.histograms.to],
	}
	it.windowStarts.Floats = it.starts.Floats[it.floats.from:it.floats.to]
	it.windowStarts.Histograms = it.starts.Histograms[it.histograms.from:it.histograms.to]
	if it.hasDeltas {
		it.number, it.histogram, found = it.deltas.sumOf(&it.window[0], &it.windowStarts, it.end-it.length, it.end, it.weights)
		if found {
			return true
		}
	}
	it.helper.Ts = it.end
	it.helper.StartTimestamps = &it.windowStarts
	out, notes := it.standard(nil, it.window[:], it.args, &it.helper)
	it.helper.Out = out[:0]
	it.notes.Merge(notes)
	if len(out) == 0 {
		return false
	}
	it.number = out[0].F
	it.histogram = out[0].H
	return true
}

func firstHistogramAfter(points []promql.HPoint, from int, at int64) int {
	for from < len(points) && points[from].T <= at {
		from++
	}
	return from
}

func (it *rateIterator) At() (int64, float64) { return it.end, it.number }
func (it *rateIterator) AtT() int64           { return it.end }
func (it *rateIterator) AtST() int64          { return 0 }
func (it *rateIterator) Err() error           { return nil }

// AtHistogram is never called, since no sample is of its kind.
func (it *rateIterator) AtHistogram(*histogram.Histogram) (int64, *histogram.Histogram) {
	return it.end, nil
}

// AtFloatHistogram copies, because the engine changes what it is given.
func (it *rateIterator) AtFloatHistogram(into *histogram.FloatHistogram) (int64, *histogram.FloatHistogram) {
	if into == nil {
		into = &histogram.FloatHistogram{}
	}
	it.histogram.CopyTo(into)
	return it.end, into
}
