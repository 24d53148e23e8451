package pagescan_test

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/query/pagescan"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestTracesAreReadWholeInEveryLayout(t *testing.T) {
	t.Parallel()
	l, g := laketest.NewMaintained(t, laketest.KeepEverything()), telemetrytest.NewGenerator(5)
	for _, changeLayout := range []func(){
		func() {
			l.Add(g.Request(otlpdata.Traces, 3000))
			l.Add(g.Request(otlpdata.Traces, 200))
			l.Add(g.Request(otlpdata.Traces, 30))
		},
		func() { l.Run(schedule.Cycle) },
		func() {
			l.Add(g.Request(otlpdata.Traces, 200))
			for _, path := range laketest.OnDisk(t, l.Directory().Parquet(), ".index") {
				require.NoError(t, os.Remove(path))
			}
		},
	} {
		changeLayout()
		all := l.Read(schema.Spans.Table)
		for _, count := range []int{1, 40, 1, 5, 40} { // many load the files' maps of traces, which the rest then use
			ids, want := []string{"0123456789abcdef0123456789abcdef"}, rows.Selection{Batch: all}
			for range count {
				ids = append(ids, rows.Row{Batch: all, Index: g.Int32N(int32(all.Len))}.View(schema.Spans.TraceID))
			}
			for index := range int32(all.Len) {
				if id := (rows.Row{Batch: all, Index: index}).View(schema.Spans.TraceID); id != "" && slices.Contains(ids, id) {
					want.Rows = append(want.Rows, index)
				}
			}
			session, err := l.Engine().Pin(t.Context(), lake.Newest)
			require.NoError(t, err)
			got, err := pagescan.ReadTraces(t.Context(), plan.New(l.Lake.Lake).NewReader(session, schema.DefaultTenant), ids, catalog.AllTime, schema.Spans.Columns)
			session.Close()
			require.NoError(t, err)
			telemetrytest.RequireEqual(t, telemetrytest.RecordsOf(t, telemetrytest.Restore(want)), telemetrytest.RecordsIn(t, got.Batch))
		}
	}
}

func TestARunOfLookUpsLoadsTheMapsOfManyFiles(t *testing.T) {
	t.Parallel()
	l, g := laketest.NewMaintained(t, laketest.KeepEverything()), telemetrytest.NewGenerator(6)
	for range 8 {
		l.Add(g.Request(otlpdata.Traces, 1000))
	}
	files, _ := l.Live(schema.Spans.Table)
	require.GreaterOrEqual(t, len(files), 8)
	session, err := l.Engine().Pin(t.Context(), lake.Newest)
	require.NoError(t, err)
	defer session.Close()
	all, reader := l.Read(schema.Spans.Table), plan.New(l.Lake.Lake).NewReader(session, schema.DefaultTenant)
	lookUp := func() []string {
		id := all.Vector(schema.Spans.TraceID).Texts()[0]
		found, err := pagescan.ReadTraces(t.Context(), reader, []string{id}, catalog.AllTime, []*schema.Column{schema.Spans.Name})
		require.NoError(t, err)
		return found.Vector(schema.Spans.Name).Texts()
	}
	isMapped := func(file catalog.File) bool { return session.Cache().TraceMap(file.Key) != nil }
	first := lookUp()
	require.NotEmpty(t, first)
	require.False(t, slices.ContainsFunc(files, isMapped), "one look-up does not repay them")
	require.Eventually(t, func() bool {
		return slices.Equal(first, lookUp()) && len(slices.DeleteFunc(slices.Clone(files), isMapped)) == 0
	}, time.Minute, time.Millisecond)
	require.Equal(t, first, lookUp())
}
