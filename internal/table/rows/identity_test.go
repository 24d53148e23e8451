package rows_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

var firstArrival = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

// identify builds a request of one resource and scope, and checks that its binary form is the usual one.
func identify(t *testing.T, b *rows.Builder, tenant string, table *schema.Table, arrival time.Time, add func()) rows.Identity {
	b.Begin(table, arrival)
	b.BeginResource(b.NewResource())
	b.BeginScope(b.NewScope())
	add()
	b.EndScope()
	b.EndResource()
	batch := b.Finish()
	form, id := b.AppendIdentified(nil, tenant)
	require.Equal(t, batch.AppendBinary(nil), form)
	return id
}

func TestIdentityIsOfWhatWasSent(t *testing.T) {
	now := uint64(firstArrival.UnixNano())
	long := strings.Repeat("x", rows.MaxTextBytes)
	// Each case is sent with two values of n, which a repair hides or nearly hides.
	cases := map[string]func(s *record.Span, n int){
		"a plain difference": func(s *record.Span, n int) { s.Flags = uint32(n) },
		"a nanosecond":       func(s *record.Span, n int) { s.Start, s.End = now+uint64(n), now+uint64(n) },
		"no time":            func(s *record.Span, n int) { s.Start, s.End = 0, uint64(n) },
		"a time that stops being in the future": func(s *record.Span, n int) {
			s.Start = now + rows.MaxFuture + uint64(n)
			s.End = s.Start
		},
		"an unknown enum": func(s *record.Span, n int) { s.Kind = int32(100 + n) },
		"cut text":        func(s *record.Span, n int) { s.Name = fmt.Sprint(long, n) },
		"cut bytes":       func(s *record.Span, n int) { s.Attributes.AddBytes("k", fmt.Append(nil, long, n)) },
		"invalid text":    func(s *record.Span, n int) { s.Name = long[:300] + string([]byte{0xf0 + byte(n)}) },
		"an overwritten value": func(s *record.Span, n int) {
			s.Attributes.AddString("k", fmt.Sprint(long[:300], n))
			s.Attributes.AddInt("k", 0)
		},
		"a key too many": func(s *record.Span, n int) {
			for i := range rows.MaxKeys {
				s.Attributes.AddInt(fmt.Sprint("k", i), 0)
			}
			s.Attributes.AddInt("z", int64(n))
		},
		"a value too deep": func(s *record.Span, n int) {
			var open []record.Container
			for range record.MaxDepth + 1 {
				open = append(open, s.Attributes.BeginMap("k"))
			}
			s.Attributes.AddInt("k", int64(n))
			for i := range open {
				s.Attributes.End(open[len(open)-1-i])
			}
		},
		"a repair past the last note": func(s *record.Span, n int) {
			for i := range 40 {
				s.Attributes.AddString(fmt.Sprint("k", i), "\xff")
			}
			s.Attributes.AddString("z", string([]byte{0xf0 + byte(n)}))
		},
	}
	used := new(rows.Builder)
	for name, fill := range cases {
		of := func(b *rows.Builder, tenant string, arrival time.Time, n int) rows.Identity {
			return identify(t, b, tenant, schema.Spans.Table, arrival, func() {
				span := b.NewSpan()
				span.Start, span.End = now, now
				fill(span, n)
				b.AddSpan(span)
			})
		}
		first := of(new(rows.Builder), "main", firstArrival, 1)
		require.NotZero(t, first, name)
		require.Equal(t, first, of(used, "main", firstArrival.Add(time.Minute), 1), name)
		require.NotEqual(t, first, of(used, "main", firstArrival, 2), name)
		require.NotEqual(t, first, of(used, "shop", firstArrival, 1), name)
	}
}

func TestEveryTimeOfALargeRequestCounts(t *testing.T) {
	b, seen := new(rows.Builder), map[rows.Identity]bool{}
	for _, changed := range []int{-1, 0, 10_000, 19_999} {
		seen[identify(t, b, "main", schema.Metrics.Table, firstArrival, func() {
			b.BeginMetric(&record.Metric{Type: record.Gauge})
			for i := range 20_000 {
				point := b.NewPoint()
				point.Time = 1
				if i == changed {
					point.Time = 2
				}
				b.AddPoint(point)
			}
			b.EndMetric()
		})] = true
	}
	require.Len(t, seen, 4)
}

func TestLogsHaveAnIdentityOnlyIfTheirTimesGiveOne(t *testing.T) {
	const ms = 1_000_000
	b := new(rows.Builder)
	for name, c := range map[string]struct {
		timesAndObserved [][2]uint64
		want             bool
	}{
		"no time":                           {[][2]uint64{{0, 0}, {0, 0}}, false},
		"one whole millisecond":             {[][2]uint64{{ms, 0}, {ms, ms}}, false},
		"a time and none":                   {[][2]uint64{{ms, 0}, {0, 0}, {0, ms}}, false},
		"a time and its observation":        {[][2]uint64{{ms, 2 * ms}, {ms, 2 * ms}}, false},
		"two times":                         {[][2]uint64{{ms, 0}, {2 * ms, 0}}, true},
		"two observed times":                {[][2]uint64{{ms, ms}, {ms, 2 * ms}}, true},
		"a time, and another only observed": {[][2]uint64{{ms, 0}, {0, 2 * ms}}, true},
		"a finer time":                      {[][2]uint64{{ms + 1000, 0}}, true},
		"a finer observed time":             {[][2]uint64{{ms, ms + 1}}, true},
	} {
		id := identify(t, b, "main", schema.Logs.Table, firstArrival.Add(1234), func() {
			for _, times := range c.timesAndObserved {
				b.AddLog(&record.Log{Time: times[0], ObservedTime: times[1]})
			}
		})
		require.Equal(t, c.want, id != rows.Identity{}, name)
	}
}

func TestPointsAndSpansHaveAnIdentityOnlyIfOneHasATimeOrAnID(t *testing.T) {
	b := new(rows.Builder)
	ofPoints := func(points ...record.Point) rows.Identity {
		return identify(t, b, "main", schema.Metrics.Table, firstArrival, func() {
			b.BeginMetric(&record.Metric{Type: record.Gauge})
			for i := range points {
				b.AddPoint(&points[i])
			}
			b.EndMetric()
		})
	}
	require.NotZero(t, ofPoints(record.Point{Time: 1}, record.Point{}))
	require.Zero(t, ofPoints(record.Point{}, record.Point{StartTime: 1}))

	ofSpan := func(span record.Span) rows.Identity {
		return identify(t, b, "main", schema.Spans.Table, firstArrival, func() {
			b.AddSpan(&span)
			b.AddSpan(&record.Span{})
		})
	}
	for _, span := range []record.Span{{Start: 1}, {End: 1}, {SpanID: record.SpanID{1}}, {TraceID: record.TraceID{1}}} {
		require.NotZero(t, ofSpan(span))
	}
	require.Zero(t, ofSpan(record.Span{Name: "backup"}))
}
