package metrics

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
)

// A stream is what one sender reports of one series between two restarts. Several can have the same labels: in turn, as
// after a restart, or at once, as from two processes. This file tells them apart, and says which follows which.

// point is a sample with everything that merging needs to know of it.
type point struct {
	sample
	// start is zero if it is not known, and until is when the point ceases to be its stream's value.
	start, until int64
	histogram    *histogram.FloatHistogram
	track        *track
}

const (
	pointBytes = 48
	forever    = math.MaxInt64
)

func (p point) isDelta() bool { return p.track.hasDeltas() }

// sender is the same for all of Prometheus's own series, which only their labels tell apart.
func (p point) sender() int64 {
	if p.track.source.family.verbatim {
		return 0
	}
	return p.track.source.id
}

// comparePoints is a total order, so that the order of reading cannot matter. It is zero for a point that was stored twice.
func comparePoints(a, b point) int {
	if a.time != b.time {
		return cmp.Compare(a.time, b.time)
	}
	order := cmp.Or(cmp.Compare(a.track.source.id, b.track.source.id), cmp.Compare(a.start, b.start), cmp.Compare(a.track.layout, b.track.layout),
		cmp.Compare(a.value, b.value), cmp.Compare(math.Float64bits(a.value), math.Float64bits(b.value)))
	if order != 0 || a.histogram == nil || b.histogram == nil {
		return order
	}
	return cmp.Or(cmp.Compare(a.histogram.Count, b.histogram.Count), strings.Compare(a.histogram.TestExpression(), b.histogram.TestExpression()))
}

// stream is points in order, of which there is at least one.
type stream []point

func (s stream) first() int64 { return s[0].time }
func (s stream) last() int64  { return s[len(s)-1].time }

// streamsOf takes points in microseconds and in any order. It gives streams in milliseconds, in the order of their first points.
func streamsOf(points []point) []stream {
	for i, p := range points {
		if p.start < 0 || p.start > p.time || p.isDelta() && p.start/1000 == p.time/1000 {
			points[i].start = 0
		}
	}
	slices.SortFunc(points, comparePoints)
	points = slices.CompactFunc(points, func(a, b point) bool { return comparePoints(a, b) == 0 })
	streams := groupByStart(points)
	if settleStarts(streams) {
		points = slices.Concat(streams...)
		slices.SortFunc(points, comparePoints)
		streams = groupByStart(points)
	}
	for i, s := range streams {
		for j := range s {
			s[j].time /= 1000
			s[j].start /= 1000
		}
		streams[i] = foldMilliseconds(s)
		if s[0].isDelta() {
			fillDeltaStarts(streams[i])
		}
	}
	return streams
}

// groupByStart joins a sender's points that have one start time, and each delta to the one at whose end it starts.
func groupByStart(points []point) (streams []stream) {
	if isOneStream(points) {
		return []stream{points}
	}
	type key struct{ sender, time int64 }
	byStart, byEnd := map[key]int{}, map[key]int{}
	var i int
	for at, p := range points {
		start := key{p.sender(), p.start}
		if at > 0 && !p.isDelta() && start == (key{points[at-1].sender(), points[at-1].start}) { // as it is for most
			streams[i] = append(streams[i], p)
			continue
		}
		var known bool
		i, known = byEnd[start]
		if !known {
			i, known = byStart[start]
		}
		if !known {
			i = len(streams)
			streams = append(streams, nil)
		}
		streams[i] = append(streams[i], p)
		byStart[start] = i
		if p.isDelta() {
			byEnd[key{p.sender(), p.time}] = i
		}
	}
	return streams
}

func isOneStream(points []point) bool {
	for i := 1; i < len(points); i++ {
		p, before := points[i], points[i-1]
		if p.sender() != before.sender() || p.start != before.start && (!p.isDelta() || p.start < before.time) {
			return false
		}
	}
	return len(points) > 0
}

// settleStarts corrects the cumulative senders that give each point a start time of its own, and so would seem to be as
// many senders as they have points. Some give the point's time, and some compute theirs anew from an uptime.
func settleStarts(streams []stream) (changed bool) {
	var started []stream
	for _, s := range streams {
		switch {
		case s[0].isDelta() || s[0].start == 0:
		case len(s) == 1 && s[0].time-s[0].start < time.Millisecond.Microseconds():
			s[0].start = 0
			changed = true
		default:
			started = append(started, s)
		}
	}
	slices.SortFunc(started, func(a, b stream) int {
		return cmp.Or(cmp.Compare(a[0].sender(), b[0].sender()), cmp.Compare(a[0].start, b[0].start))
	})
	for len(started) > 0 {
		n := 1
		for n < len(started) && started[n][0].sender() == started[0][0].sender() && started[n][0].start-started[n-1][0].start <= startDrift.Microseconds() {
			n++
		}
		if start, drifts := driftingStart(started[:n]); drifts {
			for _, s := range started[:n] {
				for i := range s {
					s[i].start = start
				}
			}
			changed = true
		}
		started = started[n:]
	}
	return changed
}

// startDrift is the error of a start time that is computed from an uptime in seconds.
const startDrift = 2 * time.Second

// driftingStart tells one sender from processes that started together. Those keep their start times, and report together.
func driftingStart(streams []stream) (start int64, drifts bool) {
	const fewest = 3
	if len(streams) < fewest {
		return 0, false
	}
	points := slices.Concat(streams...)
	if len(points) >= 2*len(streams) {
		return 0, false
	}
	slices.SortFunc(points, comparePoints)
	for i, p := range points[1:] {
		if p.time-points[i].time <= 2*startDrift.Microseconds() || p.track.rises() && p.value < points[i].value {
			return 0, false
		}
	}
	return points[0].start, true
}

// foldMilliseconds leaves one point in each: deltas add up, and otherwise the last wins.
func foldMilliseconds(points []point) []point {
	folded := points[:0]
	for _, p := range points {
		if len(folded) == 0 || folded[len(folded)-1].time != p.time {
			folded = append(folded, p)
			continue
		}
		last := &folded[len(folded)-1]
		if p.isDelta() && last.isDelta() && last.add(p) {
			last.start = min(last.start, p.start)
		} else {
			*last = p
		}
	}
	return folded
}

// add fails for kinds that cannot be added.
func (p *point) add(other point) bool {
	if p.histogram == nil || other.histogram == nil {
		p.value += other.value
		return p.histogram == other.histogram
	}
	_, _, _, err := p.histogram.Add(other.histogram)
	return err == nil
}

// fillDeltaStarts gives each delta a start that is before its own time, and not before the time of the last.
func fillDeltaStarts(s stream) {
	var before int64
	for i := range s {
		switch p := &s[i]; {
		case p.start > 0:
			p.start = max(p.start, before)
		case before > 0 && p.time-before <= longestSilence.Milliseconds():
			p.start = before
		case i+1 < len(s): // the best guess at its interval is the next one
			p.start = p.time - min(s[i+1].time-p.time, longestSilence.Milliseconds())
		default:
			p.start = p.time - time.Minute.Milliseconds() // the SDKs' default
		}
		before = s[i].time
	}
}

// handover is the least time, in milliseconds, between the last report of a process and the first of its successor.
// Reports that are closer are of one export.
const handover = 1000

// began is the latest time at which a stream that ends with another point can have given way to that of this one.
func (p point) began() int64 {
	switch {
	case p.isDelta(): // a sender's intervals may overlap a little
		return p.start + min(handover, (p.time-p.start)/2)
	case p.start != 0:
		return p.start
	default:
		return p.time - handover
	}
}

// resumes reports that a running total goes on under another resource, as when a pod gains a label.
func (p point) resumes(earlier point) bool {
	return p.start != 0 && p.start == earlier.start && !p.isDelta() && earlier.time <= p.time-handover
}

// lanes joins streams that follow each other, into as few sequences as it can. Each is one sender with its restarts.
// Its memory is reused.
type lanes struct {
	streams []stream
	// next has the place of each stream's successor, or zero. heads has the places of those that follow none.
	next, heads, byLast []int
}

// arrange reorders the streams.
func (l *lanes) arrange(streams []stream) {
	slices.SortStableFunc(streams, func(a, b stream) int {
		return cmp.Or(cmp.Compare(a[0].began(), b[0].began()), cmp.Compare(a.first(), b.first()))
	})
	l.streams, l.next, l.heads, l.byLast = streams, l.next[:0], l.heads[:0], l.byLast[:0]
	for i, s := range streams {
		l.next = append(l.next, 0)
		l.byLast = append(l.byLast, i)
		if i > 0 && s[0].resumes(streams[i-1][len(streams[i-1])-1]) {
			l.next[i-1] = i
		}
	}
	slices.SortStableFunc(l.byLast, func(a, b int) int { return cmp.Compare(streams[a].last(), streams[b].last()) })
	ended := l.byLast
	for i, s := range streams {
		if i > 0 && l.next[i-1] == i {
			continue
		}
		for l.next[ended[0]] != 0 { // the last to end has no successor
			ended = ended[1:]
		}
		if last := streams[ended[0]].last(); last <= s[0].began() && last < s.first() {
			l.next[ended[0]] = i
		} else {
			l.heads = append(l.heads, i)
		}
	}
}

// appendLane appends the points of the lane that begins at a place.
func (l *lanes) appendLane(points []point, place int) []point {
	for {
		points = append(points, l.streams[place]...)
		place = l.next[place]
		if place == 0 {
			return points
		}
	}
}
