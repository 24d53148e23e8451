package otlpdata

import (
	"cmp"
	"iter"
	"math"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/tarnhq/tarn/internal/otlp/record"
)

// ownTime and otherTime give a record's times in nanoseconds, as they will be stored, if they were sent in another unit.
func ownTime(sent pcommon.Timestamp) pcommon.Timestamp {
	return pcommon.Timestamp(record.Nanos(uint64(sent)))
}

func otherTime(sent, own pcommon.Timestamp) pcommon.Timestamp {
	return pcommon.Timestamp(record.OtherNanos(uint64(sent), uint64(own)))
}

// Times visits the time of each record: a span's end (or its start, if that is later), a log's time
// (or its observed time, if it has none) and a point's time. It skips what is unset or beyond int64.
func (r Request) Times() iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		visit := func(t pcommon.Timestamp) bool {
			return t == 0 || t > math.MaxInt64 || yield(t.AsTime())
		}
		switch r.Signal {
		case Traces:
			for span := range AllSpans(r.Traces) {
				start := ownTime(span.StartTimestamp())
				if !visit(max(start, otherTime(span.EndTimestamp(), start))) {
					return
				}
			}
		case Logs:
			for log := range AllLogRecords(r.Logs) {
				if !visit(ownTime(cmp.Or(log.Timestamp(), log.ObservedTimestamp()))) {
					return
				}
			}
		case Metrics:
			for p := range allPoints(r.Metrics) {
				if !visit(ownTime(p.Timestamp())) {
					return
				}
			}
		}
	}
}

// Newest is the latest of Times, and false if there is none.
func (r Request) Newest() (time.Time, bool) {
	var newest time.Time
	for t := range r.Times() {
		if t.After(newest) {
			newest = t
		}
	}
	return newest, !newest.IsZero()
}

// Shift moves, in place, every timestamp that is set, those of events and exemplars included.
// One that was sent in another unit becomes nanoseconds.
func (r Request) Shift(by time.Duration) {
	switch r.Signal {
	case Traces:
		for span := range AllSpans(r.Traces) {
			own := ownTime(span.StartTimestamp())
			span.SetStartTimestamp(shifted(own, by))
			span.SetEndTimestamp(shifted(otherTime(span.EndTimestamp(), own), by))
			for _, event := range span.Events().All() {
				event.SetTimestamp(shifted(otherTime(event.Timestamp(), own), by))
			}
		}
	case Logs:
		for log := range AllLogRecords(r.Logs) {
			own := ownTime(log.Timestamp())
			log.SetTimestamp(shifted(own, by))
			log.SetObservedTimestamp(shifted(otherTime(log.ObservedTimestamp(), own), by))
		}
	case Metrics:
		for p := range allPoints(r.Metrics) {
			own := ownTime(p.Timestamp())
			p.SetTimestamp(shifted(own, by))
			p.SetStartTimestamp(shifted(otherTime(p.StartTimestamp(), own), by))
			if p, ok := p.(interface{ Exemplars() pmetric.ExemplarSlice }); ok {
				for _, exemplar := range p.Exemplars().All() {
					exemplar.SetTimestamp(shifted(otherTime(exemplar.Timestamp(), own), by))
				}
			}
		}
	}
}

// shifted saturates, so that a time which was set neither wraps around nor becomes unset.
func shifted(t pcommon.Timestamp, by time.Duration) pcommon.Timestamp {
	moved := t + pcommon.Timestamp(by)
	switch {
	case t == 0:
		return 0
	case by > 0 && moved < t:
		return math.MaxUint64
	case by < 0 && (moved > t || moved == 0):
		return 1
	}
	return moved
}
