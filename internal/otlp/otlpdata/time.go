package otlpdata

import (
	"cmp"
	"iter"
	"math"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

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
				if !visit(max(span.StartTimestamp(), span.EndTimestamp())) {
					return
				}
			}
		case Logs:
			for record := range AllLogRecords(r.Logs) {
				if !visit(cmp.Or(record.Timestamp(), record.ObservedTimestamp())) {
					return
				}
			}
		case Metrics:
			for p := range allPoints(r.Metrics) {
				if !visit(p.Timestamp()) {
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
func (r Request) Shift(by time.Duration) {
	switch r.Signal {
	case Traces:
		for span := range AllSpans(r.Traces) {
			span.SetStartTimestamp(shifted(span.StartTimestamp(), by))
			span.SetEndTimestamp(shifted(span.EndTimestamp(), by))
			for _, event := range span.Events().All() {
				event.SetTimestamp(shifted(event.Timestamp(), by))
			}
		}
	case Logs:
		for record := range AllLogRecords(r.Logs) {
			record.SetTimestamp(shifted(record.Timestamp(), by))
			record.SetObservedTimestamp(shifted(record.ObservedTimestamp(), by))
		}
	case Metrics:
		for p := range allPoints(r.Metrics) {
			p.SetStartTimestamp(shifted(p.StartTimestamp(), by))
			p.SetTimestamp(shifted(p.Timestamp(), by))
			if p, ok := p.(interface{ Exemplars() pmetric.ExemplarSlice }); ok {
				for _, exemplar := range p.Exemplars().All() {
					exemplar.SetTimestamp(shifted(exemplar.Timestamp(), by))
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
