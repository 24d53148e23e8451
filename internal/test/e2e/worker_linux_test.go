package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/testkit/longrun"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

const (
	// endlessCall is one call of a function that takes an hour, and hugeCall one that builds 10 GB.
	endlessCall = "levenshtein(repeat('a', 1000000), repeat('b', 1000000))"
	hugeCall    = "replace(repeat('a', 100000), 'a', repeat('b', 100000))"
)

func procFile(pid int, name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name)) // empty once it has gone
	return string(content)
}

// procStat has the state first, then the parent, and user time as the twelfth.
func procStat(pid int) []string {
	_, fields, _ := strings.Cut(procFile(pid, "stat"), ") ")
	return strings.Fields(fields)
}

func hasEnded(pid int) bool {
	stat := procStat(pid)
	return len(stat) == 0 || stat[0] == "Z"
}

func workersOf(s *tarntest.Server) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat := procStat(pid)
		if len(stat) > 1 && stat[1] == strconv.Itoa(s.PID()) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// pendingSQL is a query whose client waits for the reply until it leaves.
type pendingSQL struct {
	leave func()
	// reply gets the status and the body, or the client's error.
	reply chan string
}

func sendSQL(t *testing.T, s *tarntest.Server, sql string) pendingSQL {
	ctx, leave := context.WithCancel(t.Context())
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+s.API+"/api/v1/sql", strings.NewReader(fmt.Sprintf(`{"sql": %q}`, sql)))
	require.NoError(t, err)
	pending := pendingSQL{leave: leave, reply: make(chan string, 1)}
	go func() {
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			pending.reply <- err.Error()
			return
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		pending.reply <- fmt.Sprint(response.StatusCode, " ", string(body))
	}()
	return pending
}

// awaitStuck returns the one worker once it has used a further third of a second, far more than starting takes.
func awaitStuck(s *tarntest.Server) (pid int) {
	first := map[int]int{}
	s.Await("a stuck worker", func() bool {
		for _, pid = range workersOf(s) {
			stat := procStat(pid)
			if len(stat) < 12 {
				continue
			}
			ticks, _ := strconv.Atoi(stat[11])
			if _, seen := first[pid]; !seen {
				first[pid] = ticks
			}
			if ticks > first[pid]+33 {
				return true
			}
		}
		return false
	})
	return pid
}

// startSmall starts a server with memory for one worker, and a few logs.
func startSmall(t *testing.T, args ...string) *tarntest.Server {
	s := tarntest.New(t, args...)
	s.Env = []string{"TARN_MEMORY=512MiB", "AWS_SECRET_ACCESS_KEY=hunter2"}
	s.Start()
	s.Send(telemetrytest.NamedLogs("shop", 3, time.Now().Add(-time.Minute)))
	s.Maintain("flush")
	return s
}

func TestEveryStageOfAQueryEndsAtItsDeadline(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, set("extensions.query.timeout=2s")...)
	var pending []pendingSQL
	for _, sql := range []string{"SELECT " + endlessCall, "DESCRIBE FROM range(" + endlessCall + ")"} {
		pending = append(pending, sendSQL(t, s, sql))
	}
	for _, p := range pending {
		require.Regexp(t, "^504 .*deadline of 2s", <-p.reply)
	}
	s.Await("the workers' end", func() bool { return len(workersOf(s)) == 0 })
	s.Stop()
}

func TestAFiltersRegularExpressionEndsAtItsDeadline(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, set("extensions.query.timeout=1s")...)
	long := telemetrytest.NamedLogs("long", 1, time.Now().Add(-time.Minute))
	for log := range otlpdata.AllLogRecords(long.Logs) {
		log.Body().SetStr(strings.Repeat("a", 4<<20))
	}
	s.Send(long)
	s.Maintain("flush")
	search := func(repeats int) string {
		return "GET /api/v1/logs?filter=" + url.QueryEscape(`body~"`+strings.Repeat("[ab]{1000}", repeats)+`c"`)
	}
	s.Nobody().Expect(search(19), 504, "deadline")
	s.Nobody().Expect(search(21), 400, "over 20000 parts")
	s.Stop()
}

func TestStuckSQLHoldsUpNothingElseAndEndsWithItsClient(t *testing.T) {
	t.Parallel()
	s := startSmall(t, set("extensions.alerts.timeout=6s")...)
	local := s.Nobody()
	var pending []pendingSQL
	for range 4 {
		pending = append(pending, sendSQL(t, s, "SELECT "+endlessCall))
	}
	worker := awaitStuck(s)
	require.NotContains(t, procFile(worker, "environ"), "hunter2")
	require.Equal(t, "1000\n", procFile(worker, "oom_score_adj"))
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM} {
		require.NoError(t, syscall.Kill(worker, signal))
	}
	local.Expect("GET /api/v1/logs?filter="+url.QueryEscape(`body~"^shop"`), 200, "shop 2")
	require.Equal(t, []int{worker}, workersOf(s))

	local.Expect(putRule("counted", `"query": {"type": "sql", "expression": "SELECT count(*) AS value FROM logs"}, "threshold": "1"`), 200, "")
	awaitReply(s, local, "", `"state":"firing"`)
	for _, p := range pending {
		require.Empty(t, p.reply, "a displaced query starts again")
	}
	local.Do("DELETE " + alertsAPI + "/rules/counted")

	worker = awaitStuck(s)
	for _, p := range pending {
		p.leave()
	}
	s.Await("the worker's end", func() bool { return hasEnded(worker) })
	require.Equal(t, "[[3]]", s.SQL("SELECT count(*) FROM logs"))
}

func TestAWorkerIsHeldToItsMemoryAndCostsOnlyItsQuery(t *testing.T) {
	t.Parallel()
	s := startSmall(t)
	local := s.Nobody()
	exponential := "1"
	for range 40 {
		exponential = "CASE " + exponential + " WHEN 1 THEN 1 WHEN 2 THEN 2 END"
	}
	for _, sql := range []string{"SELECT strlen(" + hugeCall + ")", "SELECT " + exponential} {
		local.Expect(tarntest.Query(sql), 422, "memory_limit")
	}

	// This sorts more than the worker can hold.
	sorted := func(rows int) string {
		return fmt.Sprintf("(SELECT max(r) FROM (SELECT row_number() OVER (ORDER BY repeat(range::VARCHAR, 40)) AS r FROM range(%d)))", rows)
	}
	spilled := func() []string {
		files, err := filepath.Glob(lake.Directory(s.DataDir).Spill() + "/sql-*/*")
		require.NoError(t, err)
		return files
	}
	require.Equal(t, "[[400000]]", s.SQL("FROM "+sorted(400_000)))
	s.Await("the end of that spill", func() bool { return len(spilled()) == 0 })
	pending := sendSQL(t, s, "FROM "+sorted(1_000_000_000))
	s.Await("a spill file", func() bool { return len(spilled()) > 0 })
	require.NoError(t, syscall.Kill(workersOf(s)[0], syscall.SIGKILL))
	require.Regexp(t, "^422 .*was killed", <-pending.reply)
	require.Empty(t, spilled())

	pending = sendSQL(t, s, "SELECT "+endlessCall)
	require.NoError(t, syscall.Kill(awaitStuck(s), syscall.SIGSEGV))
	require.Regexp(t, "^500 .*crashed", <-pending.reply)

	streaming := local.Open(tarntest.Query("SELECT repeat('x', 1000) FROM range(20000)"))
	defer streaming.Body.Close()
	require.NoError(t, syscall.Kill(workersOf(s)[0], syscall.SIGKILL))
	_, err := io.Copy(io.Discard, streaming.Body)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	require.Contains(t, s.Log(), "A query's result was cut short.")
	require.Equal(t, "[[3]]", s.SQL("SELECT count(*) FROM logs"))
}

func TestAWorkerOutlivesAnUpgradeAndNotItsParent(t *testing.T) {
	t.Parallel()
	installed := fmt.Sprintf("%s-%d-installed", tarntest.Binary, os.Getpid()) // a link must be on the same file system
	require.NoError(t, os.Link(tarntest.Binary, installed))
	t.Cleanup(func() { _ = os.Remove(installed) })
	s := tarntest.New(t)
	s.Binary = "/bin/sh"
	s.Args = []string{"-c", `ulimit -v 4194304 && exec "$0"`, installed}
	s.Start()
	require.NoError(t, os.Remove(installed))
	require.NoError(t, os.WriteFile(installed, []byte("another program"), 0o700))

	require.Equal(t, "[[1]]", s.SQL("SELECT 1"))
	warm := workersOf(s)
	require.Len(t, warm, 1)
	require.Equal(t, "[[2]]", s.SQL("SELECT 2"))
	require.Equal(t, warm, workersOf(s))
	s.Nobody().Expect(tarntest.Query("SELECT strlen(repeat('x', 4000000000))"), 422, "memory_limit")

	sendSQL(t, s, "SELECT "+endlessCall)
	worker := awaitStuck(s)
	s.Kill()
	require.Eventually(t, func() bool { return hasEnded(worker) }, tarntest.WaitTimeout, 10*time.Millisecond)
}

func TestAnIdleWorkerGoes(t *testing.T) {
	longrun.Require(t)
	t.Parallel()
	s := tarntest.Start(t)
	s.SQL("SELECT 1")
	require.Len(t, workersOf(s), 1)
	require.Eventually(t, func() bool { return len(workersOf(s)) == 0 }, 2*time.Minute, time.Second)
}
