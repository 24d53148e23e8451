package explore_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/query/executor"
	"github.com/tarnhq/tarn/internal/query/explore"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestCursorsHoldAmongEqualTimesThroughMergesAndNewRows(t *testing.T) {
	t.Parallel()
	l, seen := laketest.NewMaintained(t, laketest.KeepEverything()), map[string]int{}
	for i, size := range []int{40, 3, 40, 7} {
		l.Add(telemetrytest.NamedLogs(fmt.Sprint("s", i), size, telemetrytest.Epoch))
	}
	for q := (explore.LogSearch{Selection: explore.Selection{Window: epochDays}, Limit: 9}); q.Cursor != "" || len(seen) == 0; {
		page := must(l.Explorer().SearchLogs(t.Context(), q))
		for _, log := range page.Logs {
			seen[*log.Body]++
			require.Equal(t, 1, seen[*log.Body])
		}
		l.Add(telemetrytest.NamedLogs("newer", 1, telemetrytest.Epoch))
		l.Run(schedule.Cycle)
		q.Cursor = page.Next
	}
	require.Len(t, seen, 90)
}

func TestSearchStopsAtItsLimit(t *testing.T) {
	t.Parallel()
	l := laketest.New(t)
	for hour := range 5 {
		l.Add(telemetrytest.NamedLogs(fmt.Sprint("hour ", hour), 60_000, telemetrytest.Epoch.Add(time.Duration(hour)*time.Hour)))
	}
	e := laketest.Maintain(l, laketest.KeepEverything()).Explorer()
	for _, reader := range []executor.Reader{executor.Pages, executor.DuckDB} {
		forced := e.WithReaders(executor.Options{Force: reader})
		for order, service := range map[string]string{"newest": "hour 4", "oldest": "hour 0"} {
			page := must(forced.SearchLogs(t.Context(), explore.LogSearch{Selection: explore.Selection{Window: epochDays}, Order: order}))
			require.Equal(t, []any{service, 1, 4}, []any{page.Logs[99].Service, page.Cost.FilesRead, page.Cost.FilesSkipped}, reader)
		}
		require.Len(t, must(forced.SearchLogs(t.Context(), explore.LogSearch{Selection: explore.Selection{Window: epochDays, Filter: `" 59999"`}})).Logs, 5, reader)
	}
	patterns := must(e.LogPatterns(t.Context(), explore.PatternsRequest{Selection: explore.Selection{Window: epochDays}}))
	require.Equal(t, []any{true, int64(300_000), "hour <*> <*>"}, []any{patterns.Sampled, patterns.Total, patterns.Patterns[0].Template})
}

func TestTailHasNoGapAndNoRepeat(t *testing.T) {
	t.Parallel()
	l, g := laketest.NewMaintained(t, laketest.KeepEverything()), telemetrytest.NewGenerator(1)
	l.Add(telemetrytest.NamedLogs("before", 5, telemetrytest.Epoch))
	tail := must(l.Explorer().NewTail(t.Context(), explore.TailRequest{Filter: "service!=noise"}))
	var want, got []string
	for step := range 40 {
		name, size := fmt.Sprint("r", step), telemetrytest.Pick(g, 1, 30, 30, 1200)
		l.Add(telemetrytest.NamedLogs(name, size, telemetrytest.Epoch.AddDate(0, 0, g.IntN(3))), telemetrytest.NamedLogs("noise", 2, telemetrytest.Epoch))
		for i := range size {
			want = append(want, fmt.Sprint(name, " ", i))
		}
		l.Run(telemetrytest.Pick(g, schedule.Flush, schedule.Merge, schedule.Cycle))
		for more := step%3 == 0; more; {
			logs, isMore, err := tail.Next(t.Context())
			require.NoError(t, err)
			for _, log := range logs {
				got = append(got, *log.Body)
			}
			more = isMore
		}
	}
	require.Equal(t, want, got)
}

func TestErrorLogsAreGroupedByTypeAndMessageOrFrames(t *testing.T) {
	t.Parallel()
	l, request := laketest.NewMaintained(t, laketest.KeepEverything()), telemetrytest.NamedLogs("cart", 5, telemetrytest.Epoch)
	for i, record := range request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
		record.SetSeverityText([]string{"Error", "Error", "fatal", "Error", "info"}[i])
		record.Body().SetStr(fmt.Sprintf("order %d timed out after 1.%ds\ndetail", i, i))
		if i >= 2 {
			record.Attributes().PutStr("exception.type", "KeyError")
			record.Attributes().PutStr("exception.message", []string{"no ann", "no bob"}[i%2])
			record.Attributes().PutStr("exception.stacktrace", fmt.Sprintf("Traceback (most recent call last):\n  File \"a.py\", line 1, in main\n  File \"b.py\", line %d, in find\nKeyError", i))
		}
	}
	l.Add(request)
	for by, want := range map[string]map[string]int64{
		"message": {" order <*> timed out after <*>": 2, "KeyError no ann": 1, "KeyError no bob": 1},
		"frames":  {" order <*> timed out after <*>": 2, "KeyError File \"b.py\", line <*>, in find\nFile \"a.py\", line <*>, in main": 2},
	} {
		got := map[string]int64{}
		for _, g := range must(l.Explorer().Errors(t.Context(), explore.ErrorsRequest{Selection: explore.Selection{Window: epochDays}, By: by})).Groups {
			got[g.Type+" "+g.Pattern] = g.Count
		}
		require.Equal(t, want, got)
	}
}

func TestHugeLogsComeInShortPages(t *testing.T) {
	t.Parallel()
	l, request := laketest.NewMaintained(t, laketest.KeepEverything()), telemetrytest.NamedLogs("a", 40, telemetrytest.Epoch)
	for _, record := range request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
		record.Attributes().PutStr("dump", strings.Repeat("x", 512<<10))
	}
	l.Add(request)
	tail := must(l.Explorer().NewTail(t.Context(), explore.TailRequest{After: "0"}))
	var pages, tails []int
	for q, more := (explore.LogSearch{Selection: explore.Selection{Window: epochDays}}), true; more; {
		page := must(l.Explorer().SearchLogs(t.Context(), q))
		logs, tailHasMore, err := tail.Next(t.Context())
		require.NoError(t, err)
		pages, tails, q.Cursor, more = append(pages, len(page.Logs)), append(tails, len(logs)), page.Next, page.Next != ""
		require.Equal(t, more, tailHasMore)
	}
	require.Equal(t, [][]int{{16, 16, 8}, {16, 16, 8}}, [][]int{pages, tails})
}
