package metrics

import (
	"regexp"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// A cumulative point's start time should say when its total was zero, and which process counted it. Many senders'
// do not. This file decides which to believe. Each rule reads a row, or a point and those just before it, so that a
// query which loads so much history gives the same answer whatever its range. Times here are in microseconds.

const (
	// startDrift is the error of a start time that is computed from an uptime in seconds.
	startDrift = int64(2 * time.Second / time.Microsecond)
	// longestCarry is the longest wait between two points over which a total is seen to go on under a new start time.
	longestCarry = int64(10 * time.Minute / time.Microsecond)
	// history is how far before a point the rules here and those of endings can look, taken together.
	history = longestCarry + int64(longestSilence/time.Microsecond)
)

var (
	// observerScopes are the Collector's receivers, and JMX. They read another program's totals.
	observerScopes = regexp.MustCompile(`/receiver/|^otelcol/[^/]*receiver|^io\.opentelemetry\.(contrib\.)?jmx`)
	// truthfulScopes are the exceptions: the Collector's own counters, and processes, whose true starts are sent.
	truthfulScopes = regexp.MustCompile(`^go\.opentelemetry\.io/collector/|/hostmetricsreceiver`)
	// observedNames are the totals of a machine or a container, which outlives the SDK that reads them.
	observedNames = regexp.MustCompile(`^(system|container|k8s|hw)\.`)
)

// isObserved reports that a total is older than its start time, which is only when its sender began to read it.
func isObserved(scope, name string) bool {
	return observedNames.MatchString(name) || observerScopes.MatchString(scope) && !truthfulScopes.MatchString(scope)
}

func (p point) age() int64 { return p.time - p.start }

func distance(a, b int64) int64 { return max(a-b, b-a) }

func (p point) total() float64 {
	if p.histogram != nil {
		return p.histogram.Count
	}
	return p.value
}

func (p point) fellFrom(earlier point) bool { return p.track.rises() && p.total() < earlier.total() }

// carriesOn reports that a point has what looks like the start time of a restart, and yet the total of the one before.
func (p point) carriesOn(earlier point) bool {
	wait := p.time - earlier.time
	if p.start < earlier.time-startDrift || wait < oneExport || wait > longestCarry || p.fellFrom(earlier) || p.track.role == timelineRole {
		return false
	}
	// Some senders give each point the time of its own collection, or that of the last.
	if p.age() <= startDrift && earlier.age() <= startDrift || p.start <= earlier.time+startDrift && earlier.age() <= longestCarry {
		return true
	}
	// A count from zero would hardly land within a hundredth above a large total.
	return p.track.role == numberRole && p.track.rises() && 100*(p.value-earlier.value+1) <= earlier.value
}

// oneExport is the time within which one sender does not report a series twice.
const oneExport = int64(500 * time.Millisecond / time.Microsecond)

// clashesWith reports that two points with nearly the same start time are of two processes. Those that started
// together report together, or at the same age.
func (p point) clashesWith(earlier point) bool {
	return p.time-earlier.time < oneExport || distance(p.age(), earlier.age()) < oneExport/5 || p.fellFrom(earlier)
}

// mayAlternateWith reports that one sender can go back and forth between the start times of two points: they differ
// as rounding makes them, by about whole seconds, or the total rises through both.
func (p point) mayAlternateWith(earlier point) bool {
	const second, slack = 1_000_000, 20_000
	isRounded := p.start != 0 && earlier.start != 0 && (distance(p.start, earlier.start)+slack)%second <= 2*slack
	return isRounded || p.track.rises() && p.total() > earlier.total()
}

// splitter divides the cumulative points of one source into streams. It knows points by their places.
type splitter struct {
	points []point
	// byStart has the latest point with each start time, and byCell that in each span of startDrift.
	byStart, byCell map[int64]int
	// clashes has, for each point, the time of the latest clash among those that started when it did.
	clashes []int64
}

// splitTotals takes points in order. It gives all those of a stream the start time of its first.
func splitTotals(points []point) (streams []stream) {
	s := splitter{points: points, byStart: map[int64]int{}, byCell: map[int64]int{}, clashes: make([]int64, len(points))}
	byLast := map[int]int{}
	for i, p := range points {
		var before int
		before, p.isCarried = s.predecessor(i)
		s.byStart[p.start] = i
		s.byCell[p.start/startDrift] = i
		place, goesOn := byLast[before]
		if goesOn {
			delete(byLast, before)
			p.start = streams[place][0].start
		} else {
			place = len(streams)
			streams = append(streams, nil)
		}
		streams[place] = append(streams[place], p)
		byLast[i] = place
	}
	return streams
}

// predecessor is the point whose stream another goes on with, or none.
func (s *splitter) predecessor(i int) (before int, isCarried bool) {
	p := s.points[i]
	same, isKnown := s.byStart[p.start]
	if !isKnown {
		same = none
	}
	if !isKnown && i > 0 && p.carriesOn(s.points[i-1]) {
		return i - 1, true
	}
	near := max(same, s.latestNear(i))
	if near == none {
		return none, false
	}
	s.clashes[i] = s.clashes[near]
	if near == same {
		return same, false
	}
	other := s.points[near]
	if p.clashesWith(other) {
		s.clashes[i] = p.time
		return same, false
	}
	cameBack := isKnown && other.time-s.points[same].time <= longestSilence.Microseconds()
	if cameBack && (s.clashes[i] >= s.points[same].time || !p.mayAlternateWith(other)) {
		return same, false
	}
	return near, false
}

// latestNear is the latest point whose start time may be that of another. A missing one may be any.
func (s *splitter) latestNear(i int) int {
	start := s.points[i].start
	if start == 0 {
		return i - 1
	}
	near := none
	if j, found := s.byStart[0]; found && start < s.points[j].time {
		near = j
	}
	for cell := start/startDrift - 1; cell <= start/startDrift+1; cell++ {
		if j, found := s.byCell[cell]; found && distance(s.points[j].start, start) <= startDrift {
			near = max(near, j)
		}
	}
	return near
}

// isEarly reports that what a sample means may depend on points before the range.
func (s sample) isEarly(within catalog.TimeRange) bool { return s.time-history <= within.From }

// startsChangeEarly reports that a source has two start times among its early samples.
func startsChangeEarly(tracks []*track, within catalog.TimeRange) bool {
	starts := map[*source]int64{}
	for _, t := range tracks {
		if t.hasDeltas() || len(t.restarts) == 0 && t.layout == 0 {
			continue
		}
		for i, s := range t.samples {
			if !s.isEarly(within) {
				continue
			}
			if start, known := starts[t.source]; known && start != t.startOf(i) {
				return true
			}
			starts[t.source] = t.startOf(i)
			if len(t.restarts) == 0 {
				break
			}
		}
	}
	return false
}

// startedEarly has the ids of the sources that seem to begin early in the range, and may only have a new start time.
func startedEarly(tracks []*track, within catalog.TimeRange) map[int64]bool {
	ids := map[int64]bool{}
	for _, t := range tracks {
		isNew := func(start int64) bool { return start != 0 && start >= within.From && start-history <= within.From }
		if !t.hasDeltas() && (isNew(t.start) || slices.ContainsFunc(t.restarts, func(r restart) bool { return isNew(r.start) })) {
			ids[t.source.id] = true
		}
	}
	return ids
}
