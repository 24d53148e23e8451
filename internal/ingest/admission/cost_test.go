package admission

import (
	"bytes"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

type message interface {
	UnmarshalProto([]byte) error
	UnmarshalJSON([]byte) error
	MarshalJSON() ([]byte, error)
}

// emptyRequest gives two views of one request.
func emptyRequest(signal otlpdata.Signal) (message, otlpdata.Request) {
	switch signal {
	case otlpdata.Traces:
		m := ptraceotlp.NewExportRequest()
		return m, otlpdata.FromTraces(m.Traces())
	case otlpdata.Logs:
		m := plogotlp.NewExportRequest()
		return m, otlpdata.FromLogs(m.Logs())
	}
	m := pmetricotlp.NewExportRequest()
	return m, otlpdata.FromMetrics(m.Metrics())
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// requireCovered compares an estimate with what a request holds once it is decoded and converted.
func requireCovered(t *testing.T, cost int64, signal otlpdata.Signal, decode func(message) error) (held int64) {
	m, request := emptyRequest(signal)
	before := liveBytes()
	require.NoError(t, decode(m))
	batch := telemetrytest.Convert(request).Build(new(rows.Builder), time.Now())
	held = liveBytes() - before
	runtime.KeepAlive(batch)
	runtime.KeepAlive(m)
	require.GreaterOrEqual(t, cost, held)
	return held
}

func requireBothCovered(t *testing.T, signal otlpdata.Signal, body []byte) (cost, held int64) {
	cost = protoCost(signal, body)
	held = requireCovered(t, cost, signal, func(m message) error { return m.UnmarshalProto(body) })
	m, _ := emptyRequest(signal)
	require.NoError(t, m.UnmarshalProto(body))
	text, err := m.MarshalJSON()
	require.NoError(t, err)
	ofText, err := jsonCost(text)
	require.NoError(t, err)
	requireCovered(t, ofText, signal, func(m message) error { return m.UnmarshalJSON(text) })
	return cost, held
}

func TestTheCostCoversTheDensestRequests(t *testing.T) {
	// Each path is the field numbers down to something that is repeated, with nothing in it.
	for name, c := range map[string]struct {
		signal otlpdata.Signal
		path   []protowire.Number
	}{
		"resources": {otlpdata.Traces, []protowire.Number{1}}, "spans": {otlpdata.Traces, []protowire.Number{1, 2, 2}},
		"early spans": {otlpdata.Traces, []protowire.Number{1, 1000, 2}}, "events": {otlpdata.Traces, []protowire.Number{1, 2, 2, 11}},
		"links": {otlpdata.Traces, []protowire.Number{1, 2, 2, 13}}, "logs": {otlpdata.Logs, []protowire.Number{1, 2, 2}},
		"attributes": {otlpdata.Logs, []protowire.Number{1, 2, 2, 6}}, "elements": {otlpdata.Logs, []protowire.Number{1, 2, 2, 5, 5, 1}},
		"entity keys": {otlpdata.Logs, []protowire.Number{1, 1, 3, 3}}, "metrics": {otlpdata.Metrics, []protowire.Number{1, 2, 2}},
		"points": {otlpdata.Metrics, []protowire.Number{1, 2, 2, 5, 1}}, "histograms": {otlpdata.Metrics, []protowire.Number{1, 2, 2, 10, 1}},
		"exemplars": {otlpdata.Metrics, []protowire.Number{1, 2, 2, 5, 1, 5}}, "quantiles": {otlpdata.Metrics, []protowire.Number{1, 2, 2, 11, 1, 6}},
	} {
		t.Run(name, func(t *testing.T) {
			last := len(c.path) - 1
			requireBothCovered(t, c.signal, telemetrytest.Within(bytes.Repeat(telemetrytest.Within(nil, c.path[last]), 20_000), c.path[:last]...))
		})
	}
	t.Run("buckets", func(t *testing.T) {
		requireBothCovered(t, otlpdata.Metrics, telemetrytest.Within(make([]byte, 100_000), 1, 2, 2, 10, 1, 8, 2))
	})
}

func TestTheCostOfOrdinaryRequestsIsNear(t *testing.T) {
	for _, signal := range telemetrytest.Signals {
		body, err := telemetrytest.NewGenerator(1).Request(signal, 3000).MarshalProto()
		require.NoError(t, err)
		cost, held := requireBothCovered(t, signal, body)
		require.Less(t, cost, 3*held, signal)
	}
}

func TestOnlyBracketsOutsideStringsNest(t *testing.T) {
	deep := strings.Repeat("[", maxJSONDepth+1)
	_, err := jsonCost([]byte(`{"a": "\"` + deep + `"}`))
	require.NoError(t, err)
	_, err = jsonCost([]byte(`{"a\\": ` + deep))
	require.ErrorContains(t, err, "nested")
}

// FuzzCost looks for a spelling of records that the decoder takes and the scan misses.
func FuzzCost(f *testing.F) {
	for i, signal := range telemetrytest.Signals {
		body, _ := telemetrytest.NewGenerator(1).Request(signal, 2).MarshalProto()
		m, _ := emptyRequest(signal)
		require.NoError(f, m.UnmarshalProto(body))
		text, _ := m.MarshalJSON()
		f.Add(uint8(i), body)
		f.Add(uint8(i), text)
		f.Add(uint8(i), telemetrytest.Within(bytes.Repeat(telemetrytest.Within(nil, 2), 9), 1, 2))
	}
	f.Add(uint8(1), []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{},null,{},{},{},{},{}]}]}]}`))
	f.Fuzz(func(t *testing.T, which uint8, body []byte) {
		signal := telemetrytest.Signals[which%3]
		if m, request := emptyRequest(signal); m.UnmarshalProto(body) == nil {
			require.GreaterOrEqual(t, protoCost(signal, body), int64(request.Records())*recordCost)
			require.LessOrEqual(t, protoCost(signal, body), worstCost(len(body)))
		}
		if cost, err := jsonCost(body); err == nil {
			if m, request := emptyRequest(signal); m.UnmarshalJSON(body) == nil {
				require.GreaterOrEqual(t, cost, int64(request.Records())*recordCost)
			}
		}
	})
}

func BenchmarkProtoCost(b *testing.B) {
	const spans = 1000
	body, _ := telemetrytest.NewGenerator(1).Request(otlpdata.Traces, spans).MarshalProto()
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		protoCost(otlpdata.Traces, body)
	}
}
