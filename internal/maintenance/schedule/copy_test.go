package schedule_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/ops/repair"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// routedSpans have a trace each, a route that repeats, and a key that only this flush has.
func routedSpans(flush, count int, lastRoute any) otlpdata.Request {
	traces := ptrace.NewTraces()
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for i := range count {
		span, start := spans.AppendEmpty(), pcommon.NewTimestampFromTime(telemetrytest.Epoch.Add(time.Duration(flush)*time.Minute+time.Duration(i)*time.Millisecond))
		span.SetTraceID(pcommon.TraceID{1, byte(flush), byte(i >> 8), byte(i)})
		span.SetStartTimestamp(start)
		span.SetEndTimestamp(start + 1)
		span.Attributes().PutStr("route", fmt.Sprint("/", i%3))
	}
	spans.At(1).Attributes().PutInt(fmt.Sprint("only", flush), 1)
	if lastRoute != nil {
		_ = spans.At(count - 1).Attributes().PutEmpty("route").FromRaw(lastRoute)
	}
	return otlpdata.FromTraces(traces)
}

func TestMergesCopyTheRowGroupsOfLargeFlushes(t *testing.T) {
	const large = 31_000
	for name, c := range map[string]struct {
		lastRoute any
		promoted  int
	}{"the same keys": {nil, 1}, "a late value of another type": {7, 0}} {
		t.Run(name, func(t *testing.T) {
			l := laketest.NewMaintained(t, laketest.KeepEverything())
			for flush, count := range []int{large, 50, large + 1, large + 2, 60} {
				l.Add(routedSpans(flush, count, nil))
			}
			l.Add(routedSpans(5, large+4, c.lastRoute))
			files, _ := l.Live(schema.Spans.Table)
			withoutSidecar := files[slices.IndexFunc(files, func(f catalog.File) bool { return f.Rows == large+2 })]
			require.NoError(t, os.Remove(l.Store().Root()+sidecar.KeyFor(withoutSidecar.Key)))
			const digest = "SELECT count(*), sum(hash(s))::VARCHAR FROM spans s"
			before := l.SQL(digest)

			l.Run(schedule.Cycle)
			require.Equal(t, before, l.SQL(digest))
			files, _ = l.Live(schema.Spans.Table)
			require.Len(t, files, 1)
			require.NoError(t, l.ReadFile(t.Context(), files[0], lake.ReadOptions{}, func(in *pages.File) error {
				footer, err := in.Footer()
				require.NoError(t, err)
				var groups []int64
				for _, group := range in.Groups() {
					groups = append(groups, int64(group.Rows))
				}
				want := []int64{large, large + 1, large + 4, 50 + large + 2 + 60}
				if c.lastRoute != nil {
					want = []int64{large, large + 1, 50 + large + 2 + 60 + large + 4}
				}
				require.Equal(t, want, groups)
				require.Len(t, footer.Description.Promoted, c.promoted)
				require.Equal(t, []string{"only0", "only1", "only2", "only3", "only4", "only5", "route"}, footer.Description.Keys["attributes"])
				return nil
			}))
			found, err := repair.Verify(t.Context(), l.Lake.Lake) // which makes the sidecar again from the rows
			require.NoError(t, err)
			require.Empty(t, found.Problems)
		})
	}
}
