package metrics

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/schema"
	"github.com/prometheus/prometheus/util/annotations"
)

// A tangle is a series that several senders report at once. The engine would take their samples for one sender's, so
// Tarn evaluates the selector, or the function of its range, for each sender at each step, and hands the engine the results.
// A step looks only at the points of its own window, and so gives the same in every query.

// outcome is what one sender gives at one step.
type outcome struct {
	promql.Sample
	// newest is the last point that went into it.
	newest point
}

// untangler evaluates the series of one selector.
type untangler struct {
	*querier
	selection
	grid grid
	use  usage
	// A step reads from so many milliseconds before the end of its window, to so many after.
	back, ahead int64
	// function is the name of the one that is applied to each window, or empty for an instant selector.
	function string
	// evaluate appends the outcomes of the parts of streams that lie in the window of a step, which ends at a time.
	evaluate func(outcomes []outcome, parts []stream, step int, end int64) []outcome
}

// reference is the time at which the window of a step ends.
func (s selection) reference(at int64) int64 {
	if s.Timestamp != nil {
		at = *s.Timestamp
	}
	return at - s.OriginalOffset.Milliseconds()
}

// untangleInstants leaves the series that are not tangled as they are.
func (c *costing) untangleInstants(s selection, g grid) error {
	q := c.querier
	if s.Timestamp != nil {
		g = g.first()
	}
	u := untangler{querier: q, selection: s, grid: g, use: q.usages[s.LabelMatchers[0]], back: c.lookback}
	u.evaluate = func(outcomes []outcome, parts []stream, _ int, end int64) []outcome {
		for _, part := range parts {
			if p := part[len(part)-1]; p.until > end {
				outcomes = append(outcomes, outcome{promql.Sample{F: p.value, H: p.histogram}, p})
			}
		}
		return outcomes
	}
	return u.replace(grid{start: s.reference(g.start), end: s.reference(g.end), step: g.step})
}

// untangleCall computes a function of a range selector that has a tangle, and makes the call read the results.
func (c *costing) untangleCall(call *parser.Call, ranged *parser.MatrixSelector, g grid) error {
	q := c.querier
	s, err := c.selectSeries(ranged.VectorSelector.(*parser.VectorSelector), ranged.Range.Milliseconds(), g)
	if err != nil || q == nil || !slices.ContainsFunc(s.rest, (*track).isTangled) {
		return err
	}
	f := &laneFunction{call: call, selector: s.VectorSelector, length: ranged.Range.Milliseconds(), grid: g, notes: &q.notes}
	f.helper.LookbackDelta = millisDuration(c.lookback)
	for _, arg := range call.Args {
		if arg.Type() == parser.ValueTypeScalar {
			values, bytes, err := c.compute(arg, g)
			if err != nil {
				return err
			}
			s.bytes += bytes
			f.scalars = append(f.scalars, values...)
			f.arguments = append(f.arguments, make(promql.Vector, 1))
		}
	}
	if err := q.reading.take(quantileNotes(call, g)); err != nil {
		return err
	}
	u := untangler{querier: q, selection: s, grid: g, use: q.usages[s.LabelMatchers[0]], function: call.Func.Name, evaluate: f.evaluate, back: f.length}
	if s.Anchored || s.Smoothed {
		u.back += c.lookback
	} else {
		f.weights = deltaFunctions[call.Func.Name]
	}
	if s.Smoothed {
		u.ahead = c.lookback
	}
	if err := u.replace(g); err != nil {
		return err
	}
	delete(q.rateCalls, s.LabelMatchers[0])
	*call = *q.readBack(s.seriesSet, call.PosRange)
	delete(q.prepared, s.LabelMatchers[0])
	return nil
}

// replace puts results in the place of the selector's series. Their times are those of a grid with the same steps.
func (u *untangler) replace(times grid) error {
	r := u.reading
	before := r.bytes
	var replaced []*track
	for i, t := range u.rest {
		if u.function == "" && !t.isTangled() {
			replaced = append(replaced, t)
			continue
		}
		streams := t.tangle
		points := len(t.samples)
		for _, s := range streams {
			points += len(s)
		}
		held := r.bytes
		if err := r.take(float64(points * (3*pointBytes + windowPointBytes))); err != nil {
			return err
		}
		if all := t.appendPoints(nil); len(all) > 0 {
			streams = []stream{all}
		}
		results := u.resultsOf(t, streams, times)
		if r.stopped() {
			return r.checkLimits()
		}
		r.bytes = held - t.sliceBytes()
		for _, result := range results {
			computed := trackOfResult(result, times)
			replaced = append(replaced, computed)
			r.bytes += computed.size()
		}
		u.rest[i], *t = nil, track{}
	}
	u.rest = replaced
	u.bytes += r.bytes - before
	return r.checkLimits()
}

// resultsOf gives one series, or one for each sender if they are wanted apart. It counts their memory twice, for a copy.
func (u *untangler) resultsOf(t *track, streams []stream, times grid) (results promql.Matrix) {
	var active, parts []stream
	var outcomes []outcome
	for step := 0; u.grid.start+int64(step)*u.grid.step <= u.grid.end && len(streams)+len(active) > 0 && !u.reading.stopped(); step++ {
		end := u.reference(u.grid.start + int64(step)*u.grid.step)
		for len(streams) > 0 && streams[0].first() <= end+u.ahead {
			active = append(active, streams[0])
			streams = streams[1:]
		}
		active, parts = cutWindow(active, parts[:0], end-u.back, end+u.ahead)
		outcomes = u.evaluate(outcomes[:0], parts, step, end)
		if len(outcomes) > 1 && !u.use.apart {
			outcomes = append(outcomes[:0], u.combine(t, outcomes))
		}
		for sender, o := range outcomes {
			if sender == len(results) {
				results = append(results, promql.Series{Metric: u.labelsOf(t, sender)})
				u.reading.bytes += trackBytes + int(t.labels.ByteSize())
			}
			u.reading.bytes += appendSample(&results[sender], times.start+int64(step)*times.step, o.Sample)
		}
	}
	return results
}

// appendSample returns the most memory that it can come to take: as the series grows, and then as a track with gaps.
func appendSample(series *promql.Series, at int64, s promql.Sample) (bytes int) {
	const perSample = 6 * sampleBytes
	if s.H == nil {
		series.Floats = append(series.Floats, promql.FPoint{T: at, F: s.F})
		return perSample
	}
	series.Histograms = append(series.Histograms, promql.HPoint{T: at, H: s.H})
	return perSample + s.H.Size()
}

// cutWindow drops the points up to start, and appends to parts those from there up to end.
func cutWindow(active, parts []stream, start, end int64) (_, _ []stream) {
	after := func(s stream, at int64) int {
		i, _ := slices.BinarySearchFunc(s, at+1, func(p point, at int64) int { return int(min(max(p.time-at, -1), 1)) })
		return i
	}
	kept := active[:0]
	for _, s := range active {
		s = s[after(s, start):]
		if len(s) > 0 {
			kept = append(kept, s)
		}
		if n := after(s, end); n > 0 {
			parts = append(parts, s[:n])
		}
	}
	return kept, parts
}

func (u *untangler) labelsOf(t *track, sender int) labels.Labels {
	set := t.labels
	if u.function != "" && u.function != "last_over_time" && u.function != "first_over_time" {
		set = set.DropReserved(schema.IsMetadataLabel)
	}
	if sender > 0 {
		set = labels.NewBuilder(set).Set(senderLabel, strconv.Itoa(sender)).Labels()
	}
	return set
}

// countingFunctions give results that add up, whatever the series measures.
var countingFunctions = []string{"rate", "irate", "increase", "resets", "changes", "count_over_time", "sum_over_time"}

// combine makes one outcome of several senders'.
func (u *untangler) combine(t *track, outcomes []outcome) outcome {
	addsUp := slices.Contains(countingFunctions, u.function) || !slices.ContainsFunc(outcomes, func(o outcome) bool { return !o.newest.track.addsUp() })
	switch {
	case u.function == "present_over_time":
		return outcomes[0]
	case addsUp:
		if sum, added := sumOutcomes(outcomes); added {
			return sum
		}
	case u.function == "max_over_time":
		return slices.MaxFunc(outcomes, compareValues)
	case u.function == "min_over_time":
		return slices.MinFunc(outcomes, compareValues)
	}
	if len(u.warnings) == 0 {
		u.warnings.Add(sameLabelsWarning(t.labels, "only the latest is shown"))
	}
	return slices.MaxFunc(outcomes, func(a, b outcome) int { return comparePoints(a.newest, b.newest) })
}

func compareValues(a, b outcome) int {
	switch {
	case a.F < b.F:
		return -1
	case a.F > b.F:
		return 1
	}
	return 0
}

// sumOutcomes fails for kinds that cannot be added.
func sumOutcomes(outcomes []outcome) (sum outcome, added bool) {
	total := point{sample: sample{value: outcomes[0].F}}
	if h := outcomes[0].H; h != nil {
		total.histogram = h.Copy()
	}
	for _, o := range outcomes[1:] {
		if !total.add(point{sample: sample{value: o.F}, histogram: o.H}) {
			return sum, false
		}
	}
	if total.histogram != nil {
		total.histogram.Compact(0)
	}
	return outcome{Sample: promql.Sample{F: total.value, H: total.histogram}}, true
}

func sameLabelsWarning(set labels.Labels, effect string) error {
	return fmt.Errorf("several senders report %s at once, and %s; an aggregation such as sum or max counts each of them",
		labels.NewBuilder(set).Del(layoutLabel).Labels(), effect)
}

// laneFunction applies a function of a range to each sender's points.
type laneFunction struct {
	call     *parser.Call
	selector *parser.VectorSelector
	length   int64
	grid     grid
	// weights is nil unless the function has a meaning of its own over deltas.
	weights weightFunc
	// scalars has the call's other arguments, at every step.
	scalars promql.Matrix
	notes   *annotations.Annotations

	// These are only memory.
	lanes     lanes
	points    []point
	arguments []promql.Vector
	window    [1]promql.Series
	starts    promql.StartTimestamps
	deltas    deltaWindow
	helper    promql.EvalNodeHelper
	noted     string
}

func (f *laneFunction) evaluate(outcomes []outcome, parts []stream, step int, end int64) []outcome {
	f.helper.Ts = f.grid.start + int64(step)*f.grid.step
	f.selector.Offset = millisDuration(f.helper.Ts - end) // by which the engine's functions find the window
	for i, scalar := range f.scalars {
		f.arguments[i][0].F = scalar.Floats[step].F
	}
	f.lanes.arrange(parts)
	if !slices.Contains(countingFunctions, f.call.Func.Name) { // the levels of senders in turn must not be added
		f.lanes.joinInTurn()
	}
	for _, head := range f.lanes.heads {
		points := parts[head]
		if f.lanes.next[head] != none {
			f.points = f.lanes.appendLane(f.points[:0], head)
			points = f.points
		}
		if result, found := f.apply(points, end); found {
			outcomes = append(outcomes, outcome{result, points[len(points)-1]})
			f.noteName(result)
		}
	}
	return outcomes
}

func (f *laneFunction) apply(points []point, end int64) (result promql.Sample, found bool) {
	w := &f.window[0]
	w.Metric, w.Floats, w.Histograms = points[0].track.labels, w.Floats[:0], w.Histograms[:0]
	f.starts.Reset()
	onlyDeltas := true
	// If the second point shows that the sender moves its start time, the first one's was no zero either.
	isFalseStart := len(points) > 1 && points[1].isCarried && points[0].start > end-f.length
	for _, p := range points {
		if isFalseStart && p.start == points[0].start {
			p.start = 0
		}
		onlyDeltas = onlyDeltas && p.isDelta()
		if p.histogram == nil {
			w.Floats = append(w.Floats, promql.FPoint{T: p.time, F: p.value})
			f.starts.Floats = append(f.starts.Floats, p.start)
		} else {
			w.Histograms = append(w.Histograms, promql.HPoint{T: p.time, H: p.histogram})
			f.starts.Histograms = append(f.starts.Histograms, p.start)
		}
	}
	if f.weights != nil && onlyDeltas {
		result.F, result.H, found = f.deltas.sumOf(w, &f.starts, end-f.length, end, f.weights)
		if found {
			return result, true
		}
	}
	f.helper.StartTimestamps = &f.starts
	out, notes := promql.FunctionCalls[f.call.Func.Name](f.arguments, f.window[:], f.call.Args, &f.helper)
	f.helper.Out = out[:0]
	f.notes.Merge(notes)
	if len(out) == 0 {
		return result, false
	}
	return out[0], true
}

// noteName notes a rate of what may not be a counter, as the engine does.
func (f *laneFunction) noteName(result promql.Sample) {
	name := f.window[0].Metric.Get(model.MetricNameLabel)
	if name != f.noted && result.H == nil && windowFunctions[f.call.Func.Name] && !isCounterName(name) {
		f.notes.Add(annotations.NewPossibleNonCounterInfo(name, f.call.Args[0].PositionRange()))
		f.noted = name
	}
}
