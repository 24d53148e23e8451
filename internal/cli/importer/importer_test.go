package importer

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

const (
	day      = 24 * time.Hour
	spanLine = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"a"}]}]}]}` + "\n"
)

// logLine is a request with one record of each age.
func logLine(ages ...time.Duration) string {
	var records []string
	for _, age := range ages {
		records = append(records, fmt.Sprintf(`{"timeUnixNano":"%d"}`, now.Add(-age).UnixNano()))
	}
	return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + strings.Join(records, ",") + "]}]}]}\n"
}

// fixture is an empty working directory and a receiver.
type fixture struct {
	t              *testing.T
	options        Options
	stdout, stderr bytes.Buffer
	// statuses are the receiver's first answers; after them it accepts everything.
	statuses []int
	paths    []string
	logAges  []time.Duration
}

func newFixture(t *testing.T) *fixture {
	t.Chdir(t.TempDir())
	f := &fixture{t: t}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.options = Options{Endpoint: server.URL, Stdout: &f.stdout, Stderr: &f.stderr}
	return f
}

func (f *fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if len(f.statuses) > 0 {
		status := f.statuses[0]
		f.statuses = f.statuses[1:]
		if status != http.StatusOK {
			http.Error(w, "not now", status)
			return
		}
	}
	f.paths = append(f.paths, r.URL.Path)
	if r.URL.Path == "/v1/logs" {
		body, _ := io.ReadAll(r.Body)
		logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(body)
		assert.NoError(f.t, err)
		for at := range otlpdata.FromLogs(logs).Times() {
			f.logAges = append(f.logAges, now.Sub(at))
		}
	}
}

func (f *fixture) file(name, content string) string {
	require.NoError(f.t, os.WriteFile(name, []byte(content), 0o600))
	return name
}

func (f *fixture) run(paths ...string) error { return Run(f.t.Context(), paths, f.options) }

func TestSummarises(t *testing.T) {
	f := newFixture(t)
	f.options.Stdin = strings.NewReader(spanLine)
	require.NoError(t, f.run(f.file("mixed", spanLine+logLine(day, time.Hour)), "-", f.file("idle\x1b[2J", `{"resourceLogs":[]}`)))

	assert.Equal(t, `mixed: 1 span and 2 log records
standard input: 1 span
idle\x1b[2J: no records
total: 2 spans and 2 log records
`, f.stdout.String())
	assert.Empty(t, f.stderr.String(), "no progress bar without a terminal")
	assert.Equal(t, []string{"/v1/traces", "/v1/logs", "/v1/traces"}, f.paths)
	assert.Equal(t, []time.Duration{day, time.Hour}, f.logAges)
}

func TestUnreadablePathsStopEverything(t *testing.T) {
	f := newFixture(t)
	assert.EqualError(t, f.run(f.file("good", spanLine), "absent", ".", "-", "-"), `absent: no such file or directory
.: is a directory that has no blocks or log of Prometheus; name the files in it
standard input (-) can be read only once
  nothing was sent`)
	assert.Empty(t, f.paths)
}

func TestBrokenFilesAreReportedAndPassed(t *testing.T) {
	f := newFixture(t)
	err := f.run(f.file("cut", spanLine+spanLine+spanLine[:20]), f.file("empty", ""), f.file("good", logLine(0)))

	assert.EqualError(t, err, "2 of 3 files could not be imported in full")
	assert.Equal(t, `cut: line 3: the file ends inside the request that starts here
  sent from this file before that: 2 spans
empty: holds no telemetry
  nothing from this file was sent
`, f.stderr.String())
	assert.Equal(t, "good: 1 log record\ntotal: 2 spans and 1 log record\n", f.stdout.String())
	assert.Len(t, f.paths, 3)
}

func TestRefusalEndsTheImport(t *testing.T) {
	f := newFixture(t)
	f.statuses = []int{503, 200, 400}
	err := f.run(f.file("first", spanLine+"\n"+spanLine), f.file("second", spanLine))

	assert.ErrorContains(t, err, "first: sending the request at line 3: ")
	assert.ErrorContains(t, err, "400 Bad Request: not now\n  sent from this file before that: 1 span; 1 more file was not tried")
	assert.Contains(t, f.stderr.String(), "waiting to retry")
	assert.Len(t, f.paths, 1)
}

func TestAmbiguousSignal(t *testing.T) {
	f := newFixture(t)
	path := f.file("blank record", "\x0a\x04\x12\x02\x12\x00")
	require.Error(t, f.run(path))
	assert.Contains(t, f.stderr.String(), "say which with --signal")

	f.options.Signal = otlpdata.Logs
	require.NoError(t, f.run(path))
	assert.Equal(t, []string{"/v1/logs"}, f.paths)
}

func TestWarningsAreFew(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.run(f.file("odd", strings.Repeat(strings.Replace(spanLine, `"name"`, `"nom":"a","name"`, 1), 10))))
	assert.Equal(t, maxWarnings, strings.Count(f.stderr.String(), `has no field "nom"`))
	assert.Equal(t, "odd: 10 spans\n", f.stdout.String())
}

func TestShift(t *testing.T) {
	const minute = time.Minute
	check := func(name string, files []string, want ...time.Duration) {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.options.ShiftTo = now
			var paths []string
			for i, content := range files {
				paths = append(paths, f.file(fmt.Sprint(i), content))
			}
			require.NoError(t, f.run(paths...))
			assert.Equal(t, want, f.logAges)
		})
	}
	check("newest in the middle", []string{logLine(day+minute) + logLine(day) + logLine(3*day)}, minute, 0, 2*day)
	check("one capture", []string{logLine(day + 5*minute), logLine(day)}, 5*minute, 0)
	check("separate captures", []string{logLine(90*day+minute, 90*day), logLine(day)}, minute, 0, 0)
	check("rotated files", []string{logLine(3*day, 2*day+minute), logLine(day), logLine(2*day, day+minute)},
		2*day, day+minute, 0, day, minute)
	check("short files inside a long one", []string{logLine(9*day, day), logLine(2 * day), logLine(8 * day)}, 8*day, 0, day, 7*day)
	check("no times", []string{spanLine, logLine(day)}, 0)
	check("one wrong clock", []string{logLine(day, -900*day)}, 0, -901*day)
	check("all in the future", []string{logLine(-9*day, -8*day)}, 0, day)
}

func TestShiftOfPipesAndBrokenFiles(t *testing.T) {
	f := newFixture(t)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	f.options.ShiftTo = now
	f.options.Stdin = strings.NewReader(logLine(day+time.Minute, day))
	require.NoError(t, syscall.Mkfifo("pipe", 0o600))
	go func() { assert.NoError(t, os.WriteFile("pipe", []byte(logLine(time.Hour)), 0o600)) }()

	require.Error(t, f.run("-", "pipe", f.file("cut", logLine(9*day)+"{")))
	assert.Equal(t, []time.Duration{time.Minute, 0, 0, 0}, f.logAges)
	assert.Contains(t, f.stdout.String(), "standard input: 2 log records, moved forward 1d 0s\npipe: 1 log record, moved forward 1h0m0s\n")
	assert.Contains(t, f.stderr.String(), "before that: 1 log record, moved forward 9d")
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestProgressBarOnATerminal(t *testing.T) {
	var screen bytes.Buffer
	c := &console{stdout: &screen, stderr: &screen, terminal: true}
	// A file can be longer than it was when its size was taken.
	content, err := io.ReadAll(c.startProgress("sending x", 3, strings.NewReader("grown")))
	c.endProgress()
	require.NoError(t, err)
	assert.Equal(t, "grown", string(content))
	assert.Contains(t, screen.String(), "sending x")
	assert.True(t, strings.HasSuffix(screen.String(), "\r"), "the bar is cleared: %q", screen.String())
}

func TestRejectedRecordsCostNoOthers(t *testing.T) {
	f := newFixture(t)
	f.options.ShiftTo = now
	bad := strings.Replace(spanLine, `{"name":"a"}`, `{},{"spanId":"?"}`, 1)
	err := f.run(f.file("odd", strings.Repeat(bad, 30)+logLine(day)))

	assert.EqualError(t, err, "1 of 1 file could not be imported in full")
	assert.Contains(t, f.stderr.String(), "odd: rejected: line 2: resourceSpans[0].scopeSpans[0].spans[1]: its spanId must be 16 hex digits, and is `?`\n")
	assert.Equal(t, maxRejections+1, strings.Count(f.stderr.String(), "\n"))
	assert.Equal(t, "odd: 30 spans and 1 log record, with 30 rejected, moved forward 1d 0s\n", f.stdout.String())
}

func TestAPartialSuccessIsReportedAndPassed(t *testing.T) {
	f := newFixture(t)
	var answers atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		response := plogotlp.NewExportResponse()
		response.PartialSuccess().SetRejectedLogRecords(answers.Add(1) % 2)
		response.PartialSuccess().SetErrorMessage("too old")
		body, _ := response.MarshalProto()
		w.Header().Set("Content-Type", "application/x-protobuf")
		_, _ = w.Write(body)
	}))
	defer server.Close()
	f.options.Endpoint = server.URL

	assert.EqualError(t, f.run(f.file("old", logLine(day, 0)+logLine(0))), "1 of 1 file could not be imported in full")
	assert.Regexp(t, `^old: rejected: line 1: \S+ rejected 1 of 2 records: too old\nold: warning: line 2: \S+ says: too old\n$`, f.stderr.String())
	assert.Equal(t, "old: 2 log records, with 1 rejected\n", f.stdout.String())
}
