package metrics

import "maps"

// What the engine allocates, in bytes.
const (
	// sampleBytes is a float with its time.
	sampleBytes = 16
	// seriesBytes is a series of a matrix, without its labels and points.
	seriesBytes = 72
	// stepSeriesBytes is a series' places in the vectors and maps of a node that is evaluated step by step.
	stepSeriesBytes = 200
	// vectorSampleBytes is an element of a vector.
	vectorSampleBytes = 48
	// emptyHistogramBytes is a histogram without buckets.
	emptyHistogramBytes = 200
)

// pointsSetAside is for how many steps, at most, the engine makes room when a series gets its first point.
const pointsSetAside = 5000

// extent bounds the result of an expression, over all its steps.
type extent struct {
	series, points float64
	// histogramBytes is of all points together. Any sum of one series' histograms has at most widestHistogram.
	histogramBytes, widestHistogram float64
	// labelBytes is of all series together.
	labelBytes float64
	// storedLabels bounds one series' labels, and so any one of them, apart from those in builtLabels.
	storedLabels float64
	// builtLabels has the longest value of each label that the query sets. It is shared, and so never changed.
	builtLabels map[string]float64
	// known has the labels of every series that the result can have, but perhaps with a name that it drops.
	// It is nil if they are not known.
	known []*track
}

// estimate bounds what an expression gives, and what that costs in bytes.
type estimate struct {
	extent
	// exact says that evaluating it would tell no more: known has its very series, with their values.
	exact bool
	// held is the memory of the result, and peak the most that is in use at once while it is computed.
	held, peak float64
	// notes is the memory of its warnings, which stay until the query ends.
	notes float64
	// relabelWork is that of the costliest chain of label_replace and label_join in it. The engine looks at its deadline
	// on its way into a chain, and not on its way out. An operand that has been evaluated has none left.
	relabelWork float64
	// loaded is what its selectors hold. The reading has counted that already.
	loaded int
}

func (e estimate) needs() float64 { return e.peak + e.notes }

// longestLabels bounds all the labels of one series.
func (e extent) longestLabels() float64 {
	size := e.storedLabels
	for name, longest := range e.builtLabels {
		size += float64(len(name)) + longest
	}
	return size
}

// sizeOfLabel bounds the values of a label: all together, and the longest.
func (e extent) sizeOfLabel(name string) (total, longest float64) {
	if e.known != nil {
		for _, t := range e.known {
			size := float64(len(t.labels.Get(name)))
			total += size
			longest = max(longest, size)
		}
		return total, longest
	}
	longest = max(e.builtLabels[name], e.storedLabels)
	return min(e.labelBytes, e.series*longest), longest
}

// withLabel gives the series a label, with values of so many bytes in all.
func (e extent) withLabel(name string, total, longest float64) extent {
	const lengths = 8 // of the name and the value, which are stored before them
	e.labelBytes += total + e.series*float64(len(name)+lengths)
	e.builtLabels = longerOfEach(e.builtLabels, map[string]float64{name: longest})
	e.known = nil
	return e
}

func longerOfEach(a, b map[string]float64) map[string]float64 {
	if len(b) == 0 {
		return a
	}
	longer := maps.Clone(b)
	for name, size := range a {
		longer[name] = max(longer[name], size)
	}
	return longer
}

func (e extent) withoutHistograms() extent {
	e.histogramBytes = 0
	e.widestHistogram = 0
	return e
}

// stepByStep is a result that the engine gathers from a vector for each step. Each of its series gets room
// for all the steps, however few points it has.
func stepByStep(out extent, g grid) estimate {
	out.points = min(out.points, out.series*g.steps())
	held := out.series*seriesBytes + roomForPoints(out, g)*sampleBytes + out.histogramBytes + out.labelBytes
	return estimate{extent: out, held: held, peak: held + out.series*stepSeriesBytes}
}

// seriesBySeries is a result that the engine computes a series at a time. Each hands the room that it has left to the
// next, and keeps the labels that it was stored with.
func seriesBySeries(out extent, g grid) estimate {
	room := min(roomForPoints(out, g), 2*out.points+pointsSetAside)
	held := out.series*seriesBytes + room*sampleBytes + out.histogramBytes
	return estimate{extent: out, held: held, peak: held}
}

func roomForPoints(out extent, g grid) float64 {
	if g.steps() <= pointsSetAside {
		return out.series * g.steps()
	}
	const growth = 1.25 // append's
	sparse := max(out.series-out.points/g.steps(), 0)
	return out.points*growth + sparse*pointsSetAside
}

// oneSeries is a scalar, or a vector that no stored series is behind.
func oneSeries(g grid, labelBytes float64) estimate {
	return stepByStep(extent{series: 1, points: g.steps(), labelBytes: labelBytes, storedLabels: labelBytes}, g)
}

// pointwise is a result that has at most one point for each of its operand's, with the same labels.
func pointwise(in estimate, g grid) estimate { return stepByStep(in.extent, g) }

// repeated is the result of one step, copied to all the steps of a grid.
func repeated(in estimate, g grid) estimate {
	out := in.extent
	out.points *= g.steps()
	out.histogramBytes *= g.steps()
	held := in.held + (out.points-in.points)*2*sampleBytes + out.histogramBytes - in.histogramBytes
	return estimate{extent: out, held: held, peak: held - in.held}
}

// subquery adds the two counters that the engine keeps for each step.
func subquery(in operand) estimate {
	return estimate{extent: in.extent, held: in.held, peak: in.peak - in.held + in.grid.steps()*16}
}
