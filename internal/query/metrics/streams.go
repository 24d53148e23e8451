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
	// A cumulative point takes the start of its stream. isUnstarted says that it was sent with none, and
	// isCarried that it was sent with a new one, and yet with the total of the point before.
	isUnstarted, isCarried bool
}

const (
	pointBytes = 56
	forever    = math.MaxInt64
	// none is the place of what is not there.
	none = -1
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

// timeAfter is that of the point after a place.
func (s stream) timeAfter(i int) int64 {
	if i+1 == len(s) {
		return forever
	}
	return s[i+1].time
}

// intervalsSeen is how many waits give a stream's interval. One alone may have been cut short by a flush.
const intervalsSeen = 2

// intervalAt is the longest of the last waits up to a place, or zero if it is not known when the next point is due.
func (s stream) intervalAt(i int) (interval int64) {
	for j := i; j > max(i-intervalsSeen, 0) && s[i].time-s[j-1].time <= longestSilence.Milliseconds(); j-- {
		interval = max(interval, s[j].time-s[j-1].time)
	}
	if interval < handover/2 || s[i].isDelta() { // an idle sender has no delta to report
		return 0
	}
	return interval
}

// streamsOf takes points in microseconds and in any order. It gives streams in milliseconds, in the order of their
// first points. They may share the memory of the points.
func streamsOf(points []point) (streams []stream) {
	for i, p := range points {
		if p.start < 0 || p.start > p.time || p.isDelta() && p.start/1000 == p.time/1000 {
			points[i].start = 0
		}
		points[i].isUnstarted = points[i].start == 0
	}
	bySender := func(a, b point) int { return cmp.Compare(a.sender(), b.sender()) }
	slices.SortFunc(points, func(a, b point) int { return cmp.Or(bySender(a, b), comparePoints(a, b)) })
	points = slices.CompactFunc(points, func(a, b point) bool { return comparePoints(a, b) == 0 })
	for _, own := range runsOf(points, bySender) {
		switch {
		case isOneStream(own):
			streams = append(streams, own)
		case own[0].isDelta():
			streams = append(streams, splitDeltas(own)...)
		default:
			streams = append(streams, splitTotals(own)...)
		}
	}
	slices.SortFunc(streams, func(a, b stream) int { return comparePoints(a[0], b[0]) })
	for i, s := range streams {
		head := s[0]
		for j := range s {
			if !head.isDelta() && head.age() < 1000 { // its own time, even if a millisecond turns between the two
				s[j].start = head.time
			}
			s[j].time /= 1000
			s[j].start /= 1000
		}
		streams[i] = foldMilliseconds(s)
		if head.isDelta() {
			fillDeltaStarts(streams[i])
		}
	}
	return streams
}

// splitDeltas joins each delta of one source to the one at whose end it starts, or else to one with the same start.
func splitDeltas(points []point) (streams []stream) {
	byStart, byEnd := map[int64]int{}, map[int64]int{}
	for _, p := range points {
		i, known := byEnd[p.start]
		if !known {
			i, known = byStart[p.start]
		}
		if !known {
			i = len(streams)
			streams = append(streams, nil)
		}
		streams[i] = append(streams[i], p)
		byStart[p.start] = i
		byEnd[p.time] = i
	}
	return streams
}

func isOneStream(points []point) bool {
	for i := 1; i < len(points); i++ {
		p, before := points[i], points[i-1]
		if p.start != before.start && (!p.isDelta() || p.start < before.time) {
			return false
		}
	}
	return true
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
	case p.isUnstarted:
		return p.time - handover
	default:
		return p.start
	}
}

// resumes reports that a running total goes on under another resource, as when a pod gains a label.
func (p point) resumes(earlier point) bool {
	return p.start != 0 && p.start == earlier.start && p.sender() != earlier.sender() && !p.isDelta() && earlier.time <= p.time-handover
}

// lanes joins streams that follow each other, into as few sequences as it can. Each is one sender with its restarts.
// Its memory is reused.
type lanes struct {
	streams []stream
	// next has the place of each stream's successor, or none. heads has the places of those that follow none.
	next, heads, byLast []int
}

// arrange reorders the streams.
func (l *lanes) arrange(streams []stream) {
	slices.SortStableFunc(streams, func(a, b stream) int {
		return cmp.Or(cmp.Compare(a[0].began(), b[0].began()), cmp.Compare(a.first(), b.first()))
	})
	l.streams, l.next, l.heads, l.byLast = streams, l.next[:0], l.heads[:0], l.byLast[:0]
	for i, s := range streams {
		l.next = append(l.next, none)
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
		for l.next[ended[0]] != none { // the last to end has no successor
			ended = ended[1:]
		}
		if last := streams[ended[0]].last(); last <= s[0].began() && last < s.first() {
			l.next[ended[0]] = i
		} else {
			l.heads = append(l.heads, i)
		}
	}
}

// joinInTurn also joins the lanes whose points do not overlap, whenever they started.
func (l *lanes) joinInTurn() {
	if len(l.heads) < 2 {
		return
	}
	ended := slices.DeleteFunc(l.byLast, func(i int) bool { return l.next[i] != none })
	slices.SortStableFunc(l.heads, func(a, b int) int { return cmp.Compare(l.streams[a].first(), l.streams[b].first()) })
	heads := l.heads[:0]
	for _, head := range l.heads {
		if l.streams[ended[0]].last() <= l.streams[head].first()-handover {
			l.next[ended[0]] = head
			ended = ended[1:]
		} else {
			heads = append(heads, head)
		}
	}
	l.heads = heads
}

// overlapsSuccessor reports that the last point of a stream still counts when the next stream has its first.
func (l *lanes) overlapsSuccessor() bool {
	for i, s := range l.streams {
		if l.next[i] != none && s[len(s)-1].until > l.streams[l.next[i]].first() {
			return true
		}
	}
	return false
}

// appendLane appends the points of the lane that begins at a place.
func (l *lanes) appendLane(points []point, place int) []point {
	for {
		points = append(points, l.streams[place]...)
		place = l.next[place]
		if place == none {
			return points
		}
	}
}
