package e2e

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tarnhq/tarn/internal/testkit/shareddata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

const caseTrace, caseSpan = "c0ffee00c0ffee00c0ffee00c0ffee00", "b0b0b0b0b0b0b001"

var caseTables = map[string]string{"traces": "spans", "logs": "logs", "metrics": "metrics"}

// caseRecord is what varies between the requests of one record. What is left empty is sound.
type caseRecord struct{ trace, span, time, value string }

func (c caseRecord) json(signal, service string) string {
	record := map[string]string{
		"traces":  `"spans":[{"name":"n",IDS,"startTimeUnixNano":TIME,"endTimeUnixNano":TIME,"links":[{IDS}],ATTRIBUTES}]`,
		"logs":    `"logRecords":[{IDS,"timeUnixNano":TIME,ATTRIBUTES}]`,
		"metrics": `"metrics":[{"name":"n","gauge":{"dataPoints":[{"asInt":"1","timeUnixNano":TIME,"exemplars":[{IDS}],ATTRIBUTES}]}}]`,
	}[signal]
	record = strings.NewReplacer(
		"IDS", fmt.Sprintf(`"traceId":%q,"spanId":%q`, cmp.Or(c.trace, caseTrace), cmp.Or(c.span, caseSpan)),
		"TIME", `"`+cmp.Or(c.time, "1772445600000000000")+`"`,
		"ATTRIBUTES", `"attributes":[{"key":"fee","value":{"doubleValue":`+cmp.Or(c.value, "1.5")+`}},{"key":"shelf","value":{"stringValue":"A4"}}]`,
	).Replace(record)
	kind := map[string]string{"traces": "Spans", "logs": "Logs", "metrics": "Metrics"}[signal]
	return fmt.Sprintf(`{"resource%s":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":%q}}]},"scope%[1]s":[{%[3]s}]}]}`, kind, service, record)
}

// protobuf takes the ids as base64, so that they can be any bytes.
func (c caseRecord) protobuf(t *testing.T, signal, service string) string {
	message := map[string]proto.Message{"traces": new(tracepb.TracesData), "logs": new(logspb.LogsData), "metrics": new(metricspb.MetricsData)}[signal]
	require.NoError(t, protojson.Unmarshal([]byte(c.json(signal, service)), message))
	return string(must(proto.Marshal(message)))
}

func exportBytesOverGRPC(t *testing.T, s *tarntest.Server, signal, body string) error {
	connection, err := grpc.NewClient(s.OTLPGRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer connection.Close()
	service := map[string]string{"traces": "trace.v1.TraceService", "logs": "logs.v1.LogsService", "metrics": "metrics.v1.MetricsService"}[signal]
	var request emptypb.Empty
	request.ProtoReflect().SetUnknown([]byte(body))
	return connection.Invoke(t.Context(), "/opentelemetry.proto.collector."+service+"/Export", &request, new(emptypb.Empty))
}

// threeWays gives the same requests to three servers: by POST, over gRPC unless they are JSON, and as files.
type threeWays struct {
	t                        *testing.T
	posted, called, imported *tarntest.Server
	files                    []string
}

func startThreeWays(t *testing.T) *threeWays {
	w := &threeWays{t: t, posted: tarntest.New(t), called: tarntest.New(t), imported: tarntest.New(t)}
	for _, s := range []*tarntest.Server{w.posted, w.called, w.imported} {
		s.Launch()
	}
	for _, s := range []*tarntest.Server{w.posted, w.called, w.imported} {
		s.AwaitReady()
	}
	return w
}

func (w *threeWays) post(s *tarntest.Server, signal, body string) tarntest.Reply {
	contentType := protobuf
	if body[0] == '{' {
		contentType = otlpJSON
	}
	return must(tarntest.Do(http.MethodPost, "http://"+s.OTLPHTTP+"/v1/"+signal, []byte(body), "Content-Type", contentType))
}

func (w *threeWays) send(signal, body string) {
	w.t.Helper()
	reply := w.post(w.posted, signal, body)
	require.Equal(w.t, http.StatusOK, reply.Status, reply.Body)
	require.Empty(w.t, strings.Trim(reply.Body, "{}"))
	if body[0] == '{' {
		require.Equal(w.t, http.StatusOK, w.post(w.called, signal, body).Status)
	} else {
		require.NoError(w.t, exportBytesOverGRPC(w.t, w.called, signal, body))
	}
	w.files = append(w.files, fileOf(w.t, body))
}

func (w *threeWays) requireEqualRows() {
	require.NotContains(w.t, w.imported.Run(append([]string{"import"}, w.files...)...), "warning")
	for _, s := range []*tarntest.Server{w.posted, w.called, w.imported} {
		s.Maintain("flush")
	}
	for _, table := range caseTables {
		all := "SELECT COLUMNS(lambda c: c != 'ingest_id')::VARCHAR FROM " + table + " ORDER BY ALL"
		want := w.posted.SQL(all)
		require.Equal(w.t, want, w.called.SQL(all), table)
		require.Equal(w.t, want, w.imported.SQL(all), table)
	}
}

func fileOf(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestOddRequestsOfEverySignalGiveTheSameRowsByEveryWay(t *testing.T) {
	t.Parallel()
	w := startThreeWays(t)
	base64Of := func(raw []byte) string { return base64.StdEncoding.EncodeToString(raw) }
	inBase64 := caseRecord{trace: base64Of(must(hex.DecodeString(caseTrace))), span: base64Of(must(hex.DecodeString(caseSpan)))}
	asText := func(c caseRecord) caseRecord {
		return caseRecord{trace: base64Of([]byte(c.trace)), span: base64Of([]byte(c.span))}
	}
	early := strings.NewReplacer(`"scope`, `"instrumentationLibrary`)

	for signal := range caseTables {
		w.send(signal, caseRecord{value: "null"}.json(signal, "null"))
		w.send(signal, caseRecord{value: "NaN"}.json(signal, "nan"))
		w.send(signal, early.Replace(caseRecord{}.json(signal, "early")))
		w.send(signal, inBase64.json(signal, "id base64 json"))
		w.send(signal, asText(inBase64).protobuf(t, signal, "id base64 text"))
		w.send(signal, asText(caseRecord{trace: caseTrace, span: caseSpan}).protobuf(t, signal, "id hex text"))
		for _, sent := range []string{"1772445600", "1772445600000", "1772445600000000"} {
			w.send(signal, caseRecord{time: sent}.json(signal, "time json "+sent))
			w.send(signal, caseRecord{trace: inBase64.trace, span: inBase64.span, time: sent}.protobuf(t, signal, "time protobuf "+sent))
		}

		for other := range caseTables {
			if other != signal {
				misplaced := inBase64.protobuf(t, other, "misplaced")
				require.Equal(t, http.StatusBadRequest, w.post(w.posted, signal, misplaced).Status)
				require.Equal(t, http.StatusBadRequest, w.post(w.posted, signal, caseRecord{}.json(other, "misplaced")).Status)
				require.Equal(t, codes.InvalidArgument, status.Code(exportBytesOverGRPC(t, w.called, signal, misplaced)))
			}
		}
		require.Equal(t, http.StatusOK, w.post(w.posted, signal, "{}").Status)
	}
	w.requireEqualRows()

	for table, ids := range map[string]string{
		"spans":   "trace_id || span_id || (links->>'$[0].trace_id') = '" + caseTrace + caseSpan + caseTrace + "'",
		"logs":    "trace_id || span_id = '" + caseTrace + caseSpan + "'",
		"metrics": "(exemplars->>'$[0].trace_id') || (exemplars->>'$[0].span_id') = '" + caseTrace + caseSpan + "'",
	} {
		require.JSONEq(t, `[["early","1.5",null,1],["id","1.5","id_spelling",3],["nan","NaN",null,1],["null",null,"invalid_value",1],["time","1.5","time_unit",6]]`,
			w.posted.SQL("SELECT split_part(service, ' ', 1), attributes->>'fee', repairs->>'$[0].repair', count(*) FROM "+table+
				" WHERE epoch(time) = 1772445600 AND (attributes->>'shelf') = 'A4' AND "+ids+" GROUP BY ALL ORDER BY ALL"), table)
	}
}

func TestSharedCasesOfRealSenders(t *testing.T) {
	t.Parallel()
	cases := shareddata.Path(t, "cases")
	read := func(name string) string { return string(must(os.ReadFile(filepath.Join(cases, name)))) }
	w := startThreeWays(t)
	s := w.posted

	misplaced := w.post(s, "traces", read("silent-success/logs.json"))
	require.Equal(t, http.StatusBadRequest, misplaced.Status)
	require.Contains(t, misplaced.Body, "send it to /v1/logs")
	for _, name := range []string{"null-double/traces", "base64-ids/traces", "silent-success/old-names", "downloaded-trace/tempo", "downloaded-trace/jaeger"} {
		w.send("traces", read(name+".json"))
	}
	w.send("logs", read("silent-success/logs.json"))
	w.send("logs", read("time-in-milliseconds/logs.json"))
	van := func(trace, span []byte) string {
		return caseRecord{trace: base64.StdEncoding.EncodeToString(trace), span: base64.StdEncoding.EncodeToString(span)}.protobuf(t, "logs", "library-van")
	}
	w.send("logs", van(must(hex.DecodeString(caseTrace)), must(hex.DecodeString(caseSpan)))+van([]byte(caseTrace), []byte(caseSpan)))
	w.requireEqualRows()

	require.JSONEq(t, `[["estimate","A4",null],["lend",null,null]]`,
		s.SQL("SELECT name, attributes->>'shelf', attributes->>'$.\"fee.estimate\"' FROM spans WHERE service = 'library-desk' ORDER BY ALL"))
	require.JSONEq(t, `[["c0ffee025a5a5a5a5afa5a5a5a5a5a02","b0b0b0b0b0b0b001"],["c0ffee035a5a5a5a5afa5a5a5a5a5a03","b0b0b0b0b0b0b002"]]`,
		s.SQL("SELECT trace_id, span_id FROM spans WHERE service = 'library-gate' ORDER BY ALL"))
	require.JSONEq(t, `[["`+caseTrace+`","`+caseSpan+`",2]]`, s.SQL("SELECT trace_id, span_id, count(*) FROM logs WHERE service = 'library-van' GROUP BY ALL"))
	require.JSONEq(t, `[["search","kiosk"]]`, s.SQL("SELECT name, scope_name FROM spans WHERE service = 'library-kiosk'"))
	require.JSONEq(t, `[[true,"time_unit"]]`, s.SQL("SELECT epoch(time) = 1772445600, repairs->>'$[0].repair' FROM logs WHERE service = 'library-clock'"))
	for service, trace := range map[string]string{"library-web": "c0ffee055a5a5a5a5afa5a5a5a5a5a05", "library-app": "c0ffee065a5a5a5a5afa5a5a5a5a5a06"} {
		require.JSONEq(t, `[[null,"server",0,100000000,null,"unset"],["b0b0b0b0b0b0b001","client",10,50000000,"3","error"]]`,
			s.SQL("SELECT parent_span_id, kind, epoch_ms(time) - 1772445600000, duration_ns, attributes->>'rows', status FROM spans "+
				"WHERE service = '"+service+"' AND trace_id = '"+trace+"' ORDER BY span_id"))
	}
}

func TestImportOfWhatIsTooLargeRejectedOrDownloaded(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, set("receivers.otlp.protocols.http.max_request_body_size=100000")...)
	const trace = "00000000000000007a1b2c3d4e5f6071"
	sent := `{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"desk"}},{"key":"cores","value":{"intValue":2}}]},
		"scopeSpans":[{"scope":{"name":"lib","version":"2"},"spans":[{"traceId":"` + trace + `","spanId":"0000000000000002","parentSpanId":"0000000000000001",
		"name":"lend","kind":3,"traceState":"a=b","status":{"code":2,"message":"late"},"startTimeUnixNano":"1772445600000001000","endTimeUnixNano":"1772445600100000000",
		"attributes":[{"key":"big","value":{"intValue":"9007199254740993"}},{"key":"share","value":{"doubleValue":2}},{"key":"http.status_code","value":{"intValue":500}}],
		"events":[{"name":"slow","timeUnixNano":"1772445600000002000","attributes":[{"key":"cold","value":{"boolValue":true}}]}],
		"links":[{"traceId":"` + caseTrace + `","spanId":"` + caseSpan + `"}]}]}]}]}`
	s.Run("import", fileOf(t, sent))
	s.Maintain("flush")
	require.Contains(t, s.Run("import", fileOf(t, s.Get("/jaeger/api/traces/"+trace))), "1 span (all already stored)", "Tarn's own download has the same rows")

	var spans []string
	for i := range 40 {
		spans = append(spans, fmt.Sprintf(`{"name":"%d%s","startTimeUnixNano":1772445600000,"endTimeUnixNano":1772445600250}`, i, strings.Repeat("x", 30_000)))
	}
	spans[3] = `{"name":"` + strings.Repeat("x", 200_000) + `"}`
	spans[20] = `{"traceId":"no id"}`
	output := s.Fail("import", "--shift-to-now", fileOf(t, `{"resourceSpans":[{"scopeSpans":[{"spans":[`+strings.Join(spans, ",\n")+`]}]}]}`))
	require.Contains(t, output, "rejected: line 21: resourceSpans[0].scopeSpans[0].spans[20]: its traceId")
	require.Regexp(t, "rejected: line 1: a single record of .* 413", output)
	require.Contains(t, output, "38 spans, with 2 rejected")
	s.Maintain("flush")
	require.JSONEq(t, `[[250000000,38]]`, s.SQL("SELECT duration_ns, count(*) FROM spans WHERE abs(epoch(time) - epoch(now())) < 3600 GROUP BY ALL"))
}
