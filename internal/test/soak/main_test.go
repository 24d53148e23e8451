package soak

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/memory"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

var (
	duration = flag.Duration("duration", 0, "how long the soak runs; with 0, the tests that need a server are skipped")
	minKills = flag.Int("kills", 100, "the least number of SIGKILLs; 0 goes straight to the calm")
	rowRate  = flag.Int("rate", 10_000, "rows a second, outside the overload")
	seed     = flag.Uint64("seed", 1, "chooses the requests and the pauses between faults")
)

const memoryCap = 2 * bytesize.GiB

func TestMain(m *testing.M) {
	flag.Parse()
	if *duration > 0 {
		tarntest.Main(m)
	}
	os.Exit(m.Run())
}

// capped is a server that plans as it would in a cgroup of memoryCap. Nothing stops it there, so tests ask for its peak.
type capped struct {
	*tarntest.Server
	t    *testing.T
	peak bytesize.Size
}

func newCapped(t *testing.T, args ...string) *capped {
	if *duration == 0 {
		t.Skip("`make soak` and `make soak-short` run this")
	}
	s := tarntest.New(t, args...)
	s.Env = []string{fmt.Sprint(memory.Variable, "=", int64(memoryCap))}
	return &capped{Server: s, t: t}
}

func startCapped(t *testing.T, args ...string) *capped {
	s := newCapped(t, args...)
	s.Start()
	return s
}

// memory reads a figure of the process's status in Linux.
func (s *capped) memory(name string) bytesize.Size {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
	require.NoError(s.t, err)
	found := regexp.MustCompile(name + `:\s*(\d+) kB`).FindSubmatch(status)
	require.NotNil(s.t, found, "the server has ended")
	kibibytes, _ := strconv.ParseInt(string(found[1]), 10, 64)
	return bytesize.Size(kibibytes) * bytesize.KiB
}

// requireUnderCap must come before each end of the process, which takes its peak with it.
func (s *capped) requireUnderCap() {
	s.t.Helper()
	s.peak = max(s.peak, s.memory("VmHWM"))
	require.LessOrEqual(s.t, s.peak, memoryCap, "resident memory peaked at %s", s.peak)
}

func (s *capped) kill() {
	s.t.Helper()
	s.requireUnderCap()
	s.Kill()
}

// metric is the value of one line of /metrics, which must be there.
func (s *capped) metric(series string) float64 {
	found := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (.*)`).FindStringSubmatch(s.Get("/metrics"))
	require.NotNil(s.t, found, "/metrics has no %s", series)
	value, err := strconv.ParseFloat(found[1], 64)
	require.NoError(s.t, err)
	return value
}

func since(start time.Time) time.Duration { return time.Since(start).Round(10 * time.Millisecond) }
