package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
	"github.com/tarnhq/tarn/internal/otlp/otlpsend"
	"github.com/tarnhq/tarn/internal/testkit/promtest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

const (
	scrapeMillis, scrapesAnHour = 60_000, 60
	seriesInAScrape             = 102
	distinctSamples             = "SELECT count(*), count(DISTINCT (name, attributes::VARCHAR, time)) FROM metrics"
)

// scrapeAt has floats, a histogram, and a series that has both and stale markers.
func scrapeAt(n int64, more ...string) (all []promtest.Series) {
	at := writtenAt + n*scrapeMillis
	add := func(sample promtest.Sample, pairs ...string) {
		sample.Time = at
		all = append(all, promtest.Series{Labels: labels.FromStrings(append(pairs, more...)...), Samples: []promtest.Sample{sample}})
	}
	for i := range seriesInAScrape - 2 {
		add(promtest.Sample{Value: float64(n) / -8}, "__name__", "work_total", "job", "shop", "path", fmt.Sprintf("/é\"\n<%d", i))
	}
	h := &histogram.Histogram{Count: uint64(n), Sum: 1, PositiveSpans: []histogram.Span{{Length: 1}}, PositiveBuckets: []int64{n}}
	add(promtest.Sample{Histogram: h}, "__name__", "wait_seconds")
	add([]promtest.Sample{{Value: 1}, {FloatHistogram: h.ToFloat(nil).Div(7)}, {Value: promtest.Stale}}[n%3], "__name__", "mixed")
	return all
}

func addScrapes(d *promtest.Directory, from, to int64) {
	for n := from; n < to; n++ {
		d.Add(scrapeAt(n)...)
	}
}

func TestAPrometheusDirectoryGivesTheRowsOfRemoteWrite(t *testing.T) {
	t.Parallel()
	s, d := tarntest.Start(t, tarntest.WithLogin...), promtest.NewDirectory(t)
	addScrapes(d, 0, 6)
	d.CutBlock(writtenAt + 2*scrapeMillis)
	s.Run("tenant", "add", "live")
	tokenOf := func(c *tarntest.Caller) string { return strings.TrimPrefix(c.Header.Get("Authorization"), "Bearer ") }
	live, viewer := s.NewToken("live", "ingest"), s.NewToken("*", "viewer")
	for n := range int64(6) {
		require.Equal(t, http.StatusNoContent, remoteWrite(live, otlpdecode.WriteV2, scrapeAt(n, "site", "west")...).Status)
	}

	s.Env = []string{"TARN_TOKEN=" + tokenOf(s.NewToken("main", "ingest"))}
	require.Contains(t, s.Fail("import", d.Dir()), "set TARN_READ_TOKEN")
	s.Env = append(s.Env, "TARN_READ_TOKEN="+tokenOf(viewer))
	require.Contains(t, s.Fail("import", "--shift-to-now", d.Dir()), "is for files")
	require.Equal(t, d.Dir()+": 612 metric points\n", s.Run("import", "--label", "site=west", d.Dir()))

	all := tarntest.Query("SELECT count(*), md5(string_agg(metrics::VARCHAR, '' ORDER BY metrics::VARCHAR)) FROM metrics")
	rowsOf := func(c *tarntest.Caller) string {
		_, rows, _ := strings.Cut(c.Expect(all, http.StatusOK, "[612,").Body, `"rows"`)
		return rows
	}
	require.Equal(t, rowsOf(viewer.With("Tarn-Tenant", "live")), rowsOf(viewer))

	s.Env = append(s.Env, "TARN_TOKEN="+tokenOf(live))
	require.Regexp(t, `stores in live@.* reads main@`, s.Fail("import", "--label", "site=west", d.Dir()))
	s.Env = append(s.Env, "TARN_HTTP=")
	require.Contains(t, s.Fail("import", d.Dir()), "set TARN_HTTP and TARN_OTLP_HTTP to the same Tarn")
}

func TestDamageInAPrometheusDirectoryCostsNoOtherSeries(t *testing.T) {
	t.Parallel()
	s, d := tarntest.Start(t), promtest.NewDirectory(t)
	addScrapes(d, 0, 3)
	d.CutBlock(writtenAt + 2*scrapeMillis)
	d.Add(promtest.Float(-1, 1, "before_the_epoch"))
	path := t.TempDir()
	require.NoError(t, os.CopyFS(path, os.DirFS(d.Dir())))
	chunks := filepath.Join(path, d.Blocks()[0].Meta().ULID.String(), "chunks", "000001")
	content := must(os.ReadFile(chunks))
	content[len(content)-1] ^= 1 // the checksum of the last series
	require.NoError(t, os.WriteFile(chunks, content, 0o600))

	output := s.Fail("import", path)
	require.Regexp(t, `work_total.* in the two hours from 2026-03-01T00:00:00Z: .*checksum`, output)
	require.Contains(t, output, "a time is before 1970")
	require.Contains(t, output, ": 303 metric points, with 1 rejected")
}

// losingReplies passes so many requests on to a server, and loses the reply to the last. It drops all later ones.
func losingReplies(t *testing.T, s *tarntest.Server, passed int64) string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.OTLPHTTP})
	var inTurn sync.Mutex // or the import could end before the requests that pass have arrived
	var n int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(otlpsend.LakeHeader) != "" {
			proxy.ServeHTTP(w, r)
			return
		}
		inTurn.Lock()
		defer inTurn.Unlock()
		n++
		if n < passed {
			proxy.ServeHTTP(w, r)
			return
		}
		if n == passed {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
		}
		panic(http.ErrAbortHandler)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAnImportOfPrometheusRepeatsNothing(t *testing.T) {
	t.Parallel()
	s, d := tarntest.Start(t), promtest.NewDirectory(t)
	addScrapes(d, 0, 5*scrapesAnHour)
	s.Env = []string{"TARN_OTLP_HTTP=" + losingReplies(t, s, 3)}
	require.Contains(t, s.Fail("import", d.Dir()), "no OTLP/HTTP answer")
	s.Env = nil

	// Prometheus goes on. It compacts, takes a late sample, and sends some samples itself, in requests that the import does not make.
	addScrapes(d, 5*scrapesAnHour, 6*scrapesAnHour)
	d.CutBlock(writtenAt + 3*scrapesAnHour*scrapeMillis)
	d.Add(promtest.Float(writtenAt+1, 9, "mixed"))
	for _, n := range []int64{290, 291, 292, 359} {
		require.Equal(t, http.StatusNoContent, remoteWrite(s.Nobody(), otlpdecode.WriteV1, scrapeAt(n)...).Status)
	}
	s.Maintain("flush")

	require.Regexp(t, `: 36,721 metric points \([\d,]+ already stored\)`, s.Run("import", d.Dir()))
	require.Equal(t, "[[36721,36721]]", s.SQL(distinctSamples))

	s.Env = []string{"TARN_OTLP_HTTP=" + losingReplies(t, s, 0)} // so nothing rests on the server's memory of requests
	require.Contains(t, s.Run("import", d.Dir()), "36,721 metric points (all already stored)")
}

func TestAnImportOfPrometheusRepeatsNothingThatAwaitsAFlush(t *testing.T) {
	t.Parallel()
	s, d := tarntest.Start(t, "--set", "exporters.ducklake.flush_interval=1h"), promtest.NewDirectory(t)
	addScrapes(d, 0, 2*scrapesAnHour)
	s.Env = []string{"TARN_OTLP_HTTP=" + losingReplies(t, s, 1)}
	s.Fail("import", d.Dir())
	s.Env = nil
	s.Await("the lost request", func() bool { return strings.Contains(senderLines(sendersSeenBy(t, s.Nobody())), "stored") })
	require.Equal(t, "[[0,0]]", s.SQL(distinctSamples))

	d.CutBlock(writtenAt + scrapesAnHour*scrapeMillis)
	again := s.Command(t.Context(), "import", d.Dir())
	require.NoError(t, again.Start())
	s.Await("its repeat", func() bool { return strings.Contains(senderLines(sendersSeenBy(t, s.Nobody())), "repeats 1") })
	s.Await("the rest", func() bool { return strings.Contains(senderLines(sendersSeenBy(t, s.Nobody())), "stored {0 0 12000}") })
	s.Maintain("flush")
	require.NoError(t, again.Wait())
	require.Equal(t, "[[12240,12240]]", s.SQL(distinctSamples))
}

func TestAnImportOfPrometheusAsksTheLakeThatItSendsTo(t *testing.T) {
	t.Parallel()
	s, d := tarntest.Start(t, "--set", "exporters.ducklake.tenant=other"), promtest.NewDirectory(t)
	addScrapes(d, 0, 1)
	require.Regexp(t, `stores in other@.* reads main@`, s.Fail("import", d.Dir()))

	first := tarntest.Start(t)
	first.Run("import", d.Dir())
	second := tarntest.Start(t)
	first.Env = []string{"TARN_OTLP_HTTP=" + second.OTLPHTTP}
	require.Contains(t, first.Fail("import", d.Dir()), "must be of one lake")
	require.Empty(t, sendersSeenBy(t, second.Nobody()).Senders)

	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
	defer gateway.Close()
	first.Env = []string{"TARN_OTLP_HTTP=" + gateway.URL}
	require.Contains(t, first.Fail("import", d.Dir()), "does not say in which lake it stores")
}

func TestAnImportOfPrometheusAwaitsItsLastWindowAndCleansUpAfterAHangup(t *testing.T) {
	t.Parallel()
	s, d, temporary := tarntest.Start(t, "--set", "exporters.ducklake.flush_interval=1h"), promtest.NewDirectory(t), t.TempDir()
	addScrapes(d, 2*scrapesAnHour-1, 2*scrapesAnHour+1)
	awaitStored := func(points string) {
		s.Await(points, func() bool {
			return strings.Contains(senderLines(sendersSeenBy(t, s.Nobody())), "stored {0 0 "+points+"}")
		})
	}
	s.Env = []string{"TMPDIR=" + temporary}
	command := s.Command(t.Context(), "import", d.Dir())
	s.Env = nil
	var output strings.Builder
	command.Stdout, command.Stderr = &output, &output
	// Under nohup the command would inherit that hangups are ignored. It cannot inherit a handler.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	require.NoError(t, command.Start())
	awaitStored("100")
	s.Maintain("flush")
	awaitStored("200")
	require.NotEmpty(t, must(os.ReadDir(temporary)))
	require.NoError(t, command.Process.Signal(syscall.SIGHUP))
	require.Error(t, command.Wait())
	require.Equal(t, 1, command.ProcessState.ExitCode(), output.String())
	require.Empty(t, must(os.ReadDir(temporary)))
}
