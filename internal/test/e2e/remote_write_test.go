package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/metadata"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
	"github.com/tarnhq/tarn/internal/otlp/otlpsend"
	"github.com/tarnhq/tarn/internal/testkit/promtest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

func postWrite(c *tarntest.Caller, body []byte, header http.Header) tarntest.Reply {
	for name := range header {
		c = c.With(name, header.Get(name))
	}
	return c.Do("POST " + c.OTLP + otlpsend.RemoteWritePath + " " + string(body))
}

func remoteWrite(c *tarntest.Caller, version *otlpdecode.WriteVersion, all ...promtest.Series) tarntest.Reply {
	body, header := promtest.Post(version, all...)
	return postWrite(c, body, header)
}

// writeOutcome is the status, and how many samples, histograms and exemplars were written.
func writeOutcome(reply tarntest.Reply) string {
	const prefix = "X-Prometheus-Remote-Write-"
	return fmt.Sprint(reply.Status, ": ", reply.Header.Get(prefix+"Samples-Written"), " ", reply.Header.Get(prefix+"Histograms-Written"), " ", reply.Header.Get(prefix+"Exemplars-Written"))
}

// writtenAt is in milliseconds.
const writtenAt = 1_772_323_200_000

// everyKindOfSeries has four samples, two histograms and an exemplar.
func everyKindOfSeries(job string) []promtest.Series {
	counter := promtest.Series{
		Labels:    labels.FromStrings("__name__", "orders_total", "job", job),
		Metadata:  metadata.Metadata{Type: model.MetricTypeCounter, Help: "Orders taken."},
		Samples:   []promtest.Sample{{Time: writtenAt + 2000, Value: 3}, {Time: writtenAt, Value: 1}, {Time: writtenAt + 4000, Value: promtest.Stale}},
		Exemplars: []exemplar.Exemplar{{Labels: labels.FromStrings("trace_id", strings.Repeat("ab", 16)), Value: 1, Ts: writtenAt + 1}},
	}
	whole := &histogram.Histogram{Count: 3, Sum: 5, PositiveSpans: []histogram.Span{{Length: 2}}, PositiveBuckets: []int64{1, 1}}
	native := promtest.Series{
		Labels:  labels.FromStrings("__name__", "wait_seconds", "job", job),
		Samples: []promtest.Sample{{Time: writtenAt, Histogram: whole}, {Time: writtenAt + 2000, FloatHistogram: whole.ToFloat(nil).Mul(1.25)}},
	}
	return []promtest.Series{counter, native, promtest.Float(0, 7, "at_the_epoch", "job", job)}
}

func TestRemoteWriteStoresTheSameRowsOnceWithAndWithoutPdata(t *testing.T) {
	t.Parallel()
	var stored []string
	for _, w := range []way{startWay(t, "", ""), startWay(t, ", filter", "")} {
		for _, version := range promtest.Versions {
			for range 2 {
				reply := remoteWrite(w.Nobody(), version, everyKindOfSeries(version.Message)...)
				require.Equal(t, "204: 4 2 1", writeOutcome(reply), reply.Body)
			}
		}
		w.Maintain("flush")
		require.Equal(t, "[[15,6,1]]", w.SQL("SELECT count(*), count(value), count(*) FILTER (time > now() - INTERVAL 1 HOUR) FROM metrics"), "1.0 has a row of metadata")
		stored = append(stored, w.SQL("SELECT * FROM metrics WHERE service != 'prometheus' ORDER BY ALL"))
		require.Regexp(t, `\norders_total +io.prometheus.write.v2.Request +3\norders_total +prometheus.WriteRequest +3\n$`, w.Run("promql", "--to", "1772323203", "orders_total"))
		require.Regexp(t, `:00:00.000Z +3\n.*:00:02.000Z +3.75\n$`, w.Run("promql", "--from", "1772323200", "--to", "1772323202", "--step", "2s", "max(histogram_count(wait_seconds))"))
		awaitSenders(t, w.Nobody(), "main|prometheus.WriteRequest|remote_write stored {0 0 7} repeats 1")
		require.Len(t, sendersSeenBy(t, w.Nobody()).Senders, 2, "metadata are no sender's points")
		remoteWrite(w.Nobody(), otlpdecode.WriteV1, everyKindOfSeries("")...)
		awaitSenders(t, w.Nobody(), "main|prometheus|remote_write stored {0 0 7}")
	}
	require.Equal(t, stored[0], stored[1])
}

func TestRemoteWriteStatuses(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, withLogin(`
receivers::otlp::protocols::http::max_request_body_size: 100000
processors::quota: {tenants: {slow: {rows_per_second: 1}}}
service::pipelines: {metrics: {processors: [quota]}}`)...)
	s.Run("tenant", "add", "slow")
	sender, slow, now := s.NewToken("main", "ingest"), s.NewToken("slow", "ingest"), time.Now().UnixMilli()
	check := func(reply tarntest.Reply, outcome, message string) {
		t.Helper()
		require.Equal(t, outcome, writeOutcome(reply), reply.Body)
		require.Contains(t, reply.Body, message)
	}
	body, header := promtest.Post(otlpdecode.WriteV1, promtest.Float(now, 1, "up", "job", "shop"))
	with := func(name, value string) http.Header {
		changed := maps.Clone(header)
		changed.Set(name, value)
		return changed
	}

	check(postWrite(s.Nobody(), body, header), "401: 0 0 0", "token")
	check(postWrite(sender, body, with("Content-Type", "application/json")), "415: 0 0 0", "must be application/x-protobuf")
	check(postWrite(sender, body, with("Content-Type", "application/x-protobuf;proto=io.prometheus.write.v3.Request")), "415: 0 0 0", "v3")
	check(postWrite(sender, body, with("Content-Encoding", "brotli")), "415: 0 0 0", "brotli")
	check(postWrite(sender, body, with("Content-Type", "application/x-protobuf;proto="+otlpdecode.WriteV2.Message)), "400: 0 0 0", "looks like a prometheus.WriteRequest")
	check(postWrite(sender, body[:len(body)-3], header), "400: 0 0 0", "not valid snappy")
	check(remoteWrite(sender, otlpdecode.WriteV2, promtest.Float(now, 1, "up", "long", strings.Repeat("x", 100_000))), "413: 0 0 0", "too large")
	check(remoteWrite(sender, otlpdecode.WriteV1), "204: 0 0 0", "")
	check(postWrite(sender, body, nil), "204: 1 0 0", "")
	check(remoteWrite(sender, otlpdecode.WriteV2, promtest.Float(now, 1, "up", "job", "bank"), promtest.Float(now*1000, 1, "up", "job", "micros")),
		"400: 1 0 0", "1 rejected; the rest was accepted, but not timeseries[1]: a time is too far ahead")

	overdraft := promtest.Float(now, 1, "up")
	for i := range int64(999) {
		overdraft.Samples = append(overdraft.Samples, promtest.Sample{Time: now - 1 - i})
	}
	check(remoteWrite(slow, otlpdecode.WriteV2, overdraft), "204: 1000 0 0", "")
	refusal := postWrite(slow, body, header)
	check(refusal, "503: 0 0 0", "quota") // Prometheus drops what gets a 429
	require.NotEmpty(t, refusal.Header.Get("Retry-After"))
	check(remoteWrite(slow, otlpdecode.WriteV2, overdraft), "204: 1000 0 0", "")

	s.Run("maintain", "flush")
	count, viewer := tarntest.Query("SELECT count(*) FROM metrics"), s.NewToken("*", "viewer")
	viewer.Expect(count, http.StatusOK, "[[2]]")
	viewer.With("Tarn-Tenant", "slow").Expect(count, http.StatusOK, "[[1000]]")
	awaitSenders(t, viewer, "||remote_write bad_token", "main|micros|remote_write rejected_records 1 records: timeseries[1]", "main|shop|remote_write stored {0 0 1}")
	awaitSenders(t, viewer.With("Tarn-Tenant", "slow"), "slow|shop|remote_write quota 1 records")
}
