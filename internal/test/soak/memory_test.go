package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/memory"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

const smallMemory = 512 * bytesize.MiB

func TestASmallServerStaysInItsMemory(t *testing.T) {
	s := newCapped(t)
	s.Env = []string{fmt.Sprint(memory.Variable, "=", int64(smallMemory))}
	s.Start()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	pid, watched := s.PID(), make(chan treePeaks, 1)
	go func() { watched <- watchTree(ctx, pid) }()
	useHard(t, s.Server, min(*duration/3, 10*time.Minute))
	cancel()
	peak := <-watched
	t.Logf("peaks: %d MiB resident in all, %d in the server, %d in its workers; %d MiB proportional",
		peak.all/bytesize.MiB, peak.server/bytesize.MiB, peak.workers/bytesize.MiB, peak.proportional/bytesize.MiB)
	require.Positive(t, peak.workers, "no worker was seen")
	require.LessOrEqual(t, peak.all, smallMemory)
	s.Stop()
}

func TestAServerSurvivesALimitOnItsAddresses(t *testing.T) {
	s := newCapped(t)
	s.Env = nil
	s.Ulimit("-v", 2*bytesize.GiB+512*bytesize.MiB)
	s.Start()
	useHard(t, s.Server, min(*duration/10, 2*time.Minute))
	t.Logf("a peak of %s mapped, and of %s resident", s.memory("VmPeak"), s.memory("VmHWM"))
	s.Stop()
}

// useHard sends all three signals, draws dashboards, and asks hostile questions. Only those may fail.
func useHard(t *testing.T, s *tarntest.Server, length time.Duration) {
	for _, signal := range telemetrytest.Signals {
		s.Send(records(signal, "first", firstMicro(time.Now().Add(-time.Second)), 1))
	}
	s.Maintain("flush")
	panels := panelCalls(s)
	ctx, cancel := context.WithTimeout(t.Context(), length)
	defer cancel()
	var users sync.WaitGroup
	var rows, drawn, refused atomic.Int64
	for number := range senders {
		users.Go(func() { rows.Add(sendAtRate(ctx, t, s, number)) })
	}
	for range 2 {
		users.Go(func() {
			for first := true; first || pause(ctx, 5*time.Second); first = false {
				drawn.Add(drawAll(t, s, panels))
			}
		})
	}
	users.Go(func() {
		calls := hostileCalls()
		for n := 0; n < len(calls) || pause(ctx, time.Second); n++ {
			askHostile(t, s, calls[n%len(calls)])
			refused.Add(1)
		}
	})
	users.Wait()
	s.Maintain("flush")
	t.Logf("in %s: %d rows, %d panels, %d hostile queries", length, rows.Load(), drawn.Load(), refused.Load())
	stored := s.SQL("SELECT (SELECT count(*) FROM spans) + (SELECT count(*) FROM logs) + (SELECT count(*) FROM metrics)")
	require.Equal(t, fmt.Sprintf("[[%d]]", rows.Load()+int64(len(telemetrytest.Signals))), stored)
}

func sendAtRate(ctx context.Context, t *testing.T, s *tarntest.Server, number int) (rows int64) {
	random := rand.New(rand.NewPCG(*seed, uint64(number)))
	for next, n := time.Now(), 0; pause(ctx, time.Until(next)); n++ {
		count := pick(random, 1, 60, 250, 500, 1000, 2000)
		next = time.Now().Add(time.Duration(count*senders) * time.Second / time.Duration(*rowRate))
		request := records(pick(random, telemetrytest.Signals...), fmt.Sprint(number, "-", n), firstMicro(time.Now()), count)
		err := s.TrySend(request)
		for short() && err != nil && strings.HasPrefix(err.Error(), "status 429") { // a loaded machine falls behind
			time.Sleep(time.Second)
			err = s.TrySend(request)
		}
		if !assert.NoError(t, err) {
			break
		}
		rows += int64(count)
	}
	return rows
}

// panelCalls are those of the built-in dashboard of services, and one panel for each other way to read.
func panelCalls(s *tarntest.Server) (calls []string) {
	spec := gjson.Get(s.Get("/api/v1/dashboards/services"), "spec")
	panels := []string{
		`{"type": "logs"}`,
		`{"type": "timeseries", "query": {"promql": "sum by (job) (avg_over_time(queue_depth{shard=~\"s1.\"}[1m]))"}}`,
		`{"type": "table", "query": {"sql": "SELECT service, count(*) FROM spans WHERE time > now() - INTERVAL 1 MINUTE GROUP BY ALL"}}`,
	}
	for _, panel := range spec.Get("panels").Array() {
		panels = append(panels, panel.Raw)
	}
	for _, panel := range panels {
		calls = append(calls, fmt.Sprintf(`POST /api/v1/panels/run {"from": "now-15m", "variables": %s, "panel": %s}`, spec.Get("variables").Raw, panel))
	}
	return calls
}

// drawAll asks for every panel at once, as a browser does.
func drawAll(t *testing.T, s *tarntest.Server, panels []string) int64 {
	var calls sync.WaitGroup
	for _, panel := range panels {
		calls.Go(func() {
			reply, err := tryCall(s, panel)
			if assert.NoError(t, err, panel) {
				assert.Equal(t, http.StatusOK, reply.Status, "%s: %s", panel, reply.Body)
			}
		})
	}
	calls.Wait()
	return int64(len(panels))
}

func hostileCalls() []string {
	promQL := func(expression string) string {
		return "POST /prometheus/api/v1/query?query=" + url.QueryEscape(expression)
	}
	joined := `label_replace(vector(1), "a", "0123456789", "", "")`
	for range 12 {
		joined = `label_join(` + joined + `, "a", ""` + strings.Repeat(`, "a"`, 10) + `)`
	}
	return []string{
		promQL("max_over_time(queue_depth[1y:1ms])"),
		promQL(joined),
		tarntest.Query("SELECT length(replace(repeat('a', 1000000), 'a', repeat('b', 100000)))"),
		tarntest.Query("SELECT levenshtein(repeat('a', 1000000), repeat('b', 1000000))"),
	}
}

// askHostile requires a refusal, or leaves as a person would.
func askHostile(t *testing.T, s *tarntest.Server, call string) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	words := append(strings.SplitN(call, " ", 3), "")
	request, _ := http.NewRequestWithContext(ctx, words[0], "http://"+s.API+words[1], strings.NewReader(words[2])) // the URL is valid
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		assert.ErrorIs(t, err, context.DeadlineExceeded, call)
		return
	}
	defer reply.Body.Close()
	assert.Equal(t, http.StatusUnprocessableEntity, reply.StatusCode, call)
}

func tryCall(s *tarntest.Server, call string) (tarntest.Reply, error) {
	words := strings.SplitN(call, " ", 3)
	return tarntest.Do(words[0], "http://"+s.API+words[1], []byte(words[2]), "Content-Type", "application/json")
}

// treePeaks are of a server and its children. Resident memory counts a page of their common code in each, and proportional memory once.
type treePeaks struct{ all, server, workers, proportional bytesize.Size }

func watchTree(ctx context.Context, pid int) (peak treePeaks) {
	server := strconv.Itoa(pid)
	var workers []string
	for look := 0; pause(ctx, 2*time.Millisecond); look++ {
		if look%5 == 0 { // a worker needs longer than this to start
			workers = childrenOf(server)
		}
		inServer, inWorkers := sumOf(residentLine, "status", server), sumOf(residentLine, "status", workers...)
		peak.all = max(peak.all, inServer+inWorkers)
		peak.server = max(peak.server, inServer)
		peak.workers = max(peak.workers, inWorkers)
		if look%100 == 0 { // this walks every page
			peak.proportional = max(peak.proportional, sumOf(proportionalLine, "smaps_rollup", append(workers, server)...))
		}
	}
	return peak
}

// childrenOf leaves out one that has not yet run its own program, since until then it shows its parent's memory.
func childrenOf(parent string) (children []string) {
	lists, _ := filepath.Glob("/proc/" + parent + "/task/*/children") // the pattern is valid
	for _, list := range lists {
		for _, child := range strings.Fields(readOrEmpty(list)) {
			if readOrEmpty("/proc/"+child+"/cmdline") != readOrEmpty("/proc/"+parent+"/cmdline") {
				children = append(children, child)
			}
		}
	}
	return children
}

var residentLine, proportionalLine = regexp.MustCompile(`VmRSS:\s*(\d+)`), regexp.MustCompile(`Pss:\s*(\d+)`)

func sumOf(line *regexp.Regexp, file string, pids ...string) (sum bytesize.Size) {
	for _, pid := range pids {
		if found := line.FindStringSubmatch(readOrEmpty("/proc/" + pid + "/" + file)); found != nil {
			kibibytes, _ := strconv.Atoi(found[1]) // they are digits
			sum += bytesize.Size(kibibytes) * bytesize.KiB
		}
	}
	return sum
}

// readOrEmpty is for the files of a process that may have just ended.
func readOrEmpty(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}
