package otlpdecode_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
	"github.com/tarnhq/tarn/internal/table/pdatarows"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/testkit/shareddata"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// stock decodes as the Collector does.
func stock(signal otlpdata.Signal, body []byte, isJSON bool) (request otlpdata.Request, err error) {
	var traces ptrace.Unmarshaler = new(ptrace.ProtoUnmarshaler)
	var logs plog.Unmarshaler = new(plog.ProtoUnmarshaler)
	var metrics pmetric.Unmarshaler = new(pmetric.ProtoUnmarshaler)
	if isJSON {
		traces, logs, metrics = new(ptrace.JSONUnmarshaler), new(plog.JSONUnmarshaler), new(pmetric.JSONUnmarshaler)
	}
	request.Signal = signal
	switch signal {
	case otlpdata.Traces:
		request.Traces, err = traces.UnmarshalTraces(body)
	case otlpdata.Logs:
		request.Logs, err = logs.UnmarshalLogs(body)
	default:
		request.Metrics, err = metrics.UnmarshalMetrics(body)
	}
	return request, err
}

func encode(t testing.TB, request otlpdata.Request) (asProto, asJSON []byte) {
	asProto, err := request.MarshalProto()
	require.NoError(t, err)
	switch request.Signal {
	case otlpdata.Traces:
		asJSON, err = new(ptrace.JSONMarshaler).MarshalTraces(request.Traces)
	case otlpdata.Logs:
		asJSON, err = new(plog.JSONMarshaler).MarshalLogs(request.Logs)
	default:
		asJSON, err = new(pmetric.JSONMarshaler).MarshalMetrics(request.Metrics)
	}
	require.NoError(t, err)
	return asProto, asJSON
}

// requireAgreement returns the request as the Collector reads it.
func requireAgreement(t *testing.T, signal otlpdata.Signal, body []byte, isJSON bool, read func(otlpdecode.Request) (*rows.Batch, otlpdecode.Outcome, error)) otlpdata.Request {
	t.Helper()
	want, err := stock(signal, body, isJSON)
	require.NoError(t, err)
	request := otlpdecode.FromProto(signal, body)
	if isJSON {
		request = fromJSON(t, signal, string(body))
	}
	got, outcome, err := read(request)
	require.NoError(t, err)
	require.Equal(t, otlpdecode.Outcome{Records: want.Records()}, outcome)
	require.Equal(t, want.Records(), request.Records())
	requireSameRows(t, rowsOfPdata(want), got)
	return want
}

func TestGeneratedRequestsGiveTheRowsOfPdata(t *testing.T) {
	t.Parallel()
	everyWay := func(r otlpdecode.Request) (*rows.Batch, otlpdecode.Outcome, error) { return decode(t, r) }
	for seed := range uint64(100) {
		for _, signal := range telemetrytest.Signals {
			asProto, asJSON := encode(t, telemetrytest.NewGenerator(seed).Request(signal, int(seed)))
			requireAgreement(t, signal, asProto, false, everyWay)
			requireAgreement(t, signal, asJSON, true, everyWay)

			// Other exporters get all that was sent, and not only what rows keep.
			sink := otlpdata.NewSink(signal)
			_, err := otlpdecode.FromProto(signal, asProto).Decode(sink, otlpdecode.Budget{})
			require.NoError(t, err)
			forwarded, _ := encode(t, sink.Request)
			require.Equal(t, asProto, forwarded, "seed %d", seed)
		}
	}
}

func TestEveryCaptureGivesTheRowsOfPdata(t *testing.T) {
	t.Parallel()
	captures, _ := filepath.Glob(filepath.Join(shareddata.Path(t, "data/otlp"), "*"))
	examples, _ := filepath.Glob(filepath.Join(shareddata.Path(t, "data/spec-examples"), "*.json"))
	records := 0
	for _, path := range append(captures, examples...) {
		for _, body := range requestsIn(t, path) {
			isJSON := body[0] == '{'
			signal := otlpdata.Traces
			switch head := body[:min(len(body), 40)]; {
			case bytes.Contains(head, []byte("resourceLogs")):
				signal = otlpdata.Logs
			case bytes.Contains(head, []byte("resourceMetrics")):
				signal = otlpdata.Metrics
			}
			request := requireAgreement(t, signal, body, isJSON, direct)
			records += request.Records()
			if isJSON && signal != otlpdata.Traces { // the traces are there in both encodings
				asProto, err := request.MarshalProto()
				require.NoError(t, err)
				requireAgreement(t, signal, asProto, false, direct)
			}
		}
	}
	require.Equal(t, 2*64_151+1+1_443+2+4_651+11_680+208_352+4, records, "the figures of SOURCES.md")
}

// requestsIn does not use otlpfile, which has the decoders that are under test.
func requestsIn(t testing.TB, path string) (bodies [][]byte) {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	switch {
	case strings.HasSuffix(path, ".jsonl.gz"):
		opened, err := gzip.NewReader(bytes.NewReader(content))
		require.NoError(t, err)
		content, err = io.ReadAll(opened)
		require.NoError(t, err)
		return bytes.Split(bytes.TrimSpace(content), []byte("\n"))
	case strings.HasSuffix(path, ".pb.zst"):
		decoder, err := zstd.NewReader(nil)
		require.NoError(t, err)
		defer decoder.Close()
		content, err = decoder.DecodeAll(content, nil)
		require.NoError(t, err)
		for len(content) > 0 {
			end := 4 + int(binary.BigEndian.Uint32(content))
			bodies = append(bodies, content[4:end])
			content = content[end:]
		}
		return bodies
	default:
		return [][]byte{content}
	}
}

func TestSoundRecordsAllocateNothing(t *testing.T) {
	span := field(1, strings.Repeat("t", 16)) + field(2, "12345678") + field(5, "lend") + fixed(7, 1772445600e9) + fixed(8, 1772445601e9) +
		field(9, pair("a", field(1, "b"))) + field(9, pair("list", field(5, field(1, field(1, "x"))))) + field(11, field(2, "event"))
	members := map[otlpdata.Signal]string{
		otlpdata.Traces:  span,
		otlpdata.Logs:    fixed(1, 1772445600e9) + field(5, field(1, "line")) + field(6, pair("a", fixed(4, 1))),
		otlpdata.Metrics: field(1, "m") + field(9, field(1, fixed(3, 1772445600e9), field(6, "12345678"), field(9, pair("a", field(1, "b"))))),
	}
	for signal, member := range members {
		builder := new(rows.Builder)
		allocations := func(count int) float64 {
			request := wrapProto(signal, strings.Split(strings.Repeat(member+"\x00|", count), "\x00|")[:count]...)
			return testing.AllocsPerRun(5, func() {
				builder.Begin(pdatarows.TableOf(signal), arrival)
				outcome, err := request.Decode(builder, otlpdecode.Budget{})
				if err != nil || outcome.Records != count {
					t.Fatal(outcome, err)
				}
				builder.Finish()
			})
		}
		require.Equal(t, allocations(1000), allocations(1), signal)
	}
}

func BenchmarkCapturedSpans(b *testing.B) {
	for _, name := range []string{"demo-2024-12-traces.pb.zst", "demo-2024-12-traces.jsonl.gz"} {
		bodies := requestsIn(b, shareddata.Path(b, "data/otlp/"+name))
		b.Run(name, func(b *testing.B) {
			builder := new(rows.Builder)
			spans := 0
			for b.Loop() {
				for _, body := range bodies {
					request := otlpdecode.FromProto(otlpdata.Traces, body)
					if body[0] == '{' {
						request, _ = otlpdecode.FromJSON(otlpdata.Traces, body, otlpdecode.Budget{})
					}
					builder.Begin(pdatarows.TableOf(otlpdata.Traces), arrival)
					outcome, _ := request.Decode(builder, otlpdecode.Budget{})
					builder.Finish()
					spans += outcome.Records
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(spans), "ns/span")
		})
	}
}
