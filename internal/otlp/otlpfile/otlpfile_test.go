package otlpfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
)

// encodings is the sample in every form that must read the same.
func encodings(t testing.TB) map[string][]byte {
	lines, messages := sample(t)
	jsonl := []byte(strings.Join(lines, "\n") + "\n")
	indent := func(text string) string {
		var out bytes.Buffer
		require.NoError(t, json.Indent(&out, []byte(text), "", "\t"))
		return out.String()
	}
	utf16 := func(order unicode.Endianness) []byte {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(jsonl)
		require.NoError(t, err)
		return text
	}
	return map[string][]byte{
		"lines":               jsonl,
		"no separator":        []byte(strings.Join(lines, "")),
		"CRLF and blanks":     []byte("\r\n  " + strings.Join(lines, "\r\n \r\n") + "\r\n\r\n"),
		"blank first line":    []byte("\n" + indent(lines[0]) + lines[1] + lines[2]),
		"indented":            []byte(indent(lines[0]) + "\n" + indent(lines[1]) + "\n" + indent(lines[2])),
		"array":               []byte(indent("[" + strings.Join(lines, ",") + "]")),
		"empty requests":      []byte("{}\n" + strings.Join(lines, "\n{}\n")),
		"byte-order marks":    []byte("\ufeff" + strings.Join(lines, "\n\ufeff")),
		"UTF-16LE":            utf16(unicode.LittleEndian),
		"UTF-16BE":            utf16(unicode.BigEndian),
		"gzip":                gzipped(jsonl),
		"gzip members":        slices.Concat(gzipped(jsonl[:99]), gzipped(jsonl[99:])),
		"gzip of UTF-16":      gzipped(utf16(unicode.LittleEndian)),
		"zstd":                zstandard(jsonl),
		"zstd skippable":      slices.Concat([]byte("\x50\x2a\x4d\x18\x00\x00\x00\x00"), zstandard(jsonl)),
		"frames":              framed(messages...),
		"frames, first empty": framed(nil, messages[0], messages[1], messages[2]),
		"frames, twice over":  gzipped(zstandard(framed(messages...))),
		"compressed frames":   framed(zstandard(messages[0]), zstandard([]byte(lines[1])), []byte(lines[2])),
		"other spellings": []byte(strings.NewReplacer(
			`"kind":2`, `"kind":"2","parentSpanId":null`, `"severityNumber":9`, `"severityNumber":9.0`,
			`//79`, `\/\/79`, `"asDouble"`, `"flags":null,"asDouble"`, "resourceLogs", "resource_logs",
		).Replace(string(jsonl))),
	}
}

func TestEveryEncodingReadsTheSame(t *testing.T) {
	want, err := ReadAll("testdata/mixed.jsonl")
	require.NoError(t, err)
	require.Len(t, want, 3)
	span := want[0].Traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0)
	require.Equal(t, `no "}" in C:\`, span.Status().Message())
	require.Equal(t, 2, want[1].Logs.LogRecordCount())
	require.Equal(t, 1, want[2].Metrics.DataPointCount())

	for name, file := range encodings(t) {
		t.Run(name, func(t *testing.T) {
			noWarning := OnWarning(func(warning *Error) { t.Error(warning) })
			assert.Equal(t, contents(t, want), contents(t, mustRead(t, file, noWarning)))

			trickled, err := read(iotest.OneByteReader(bytes.NewReader(file)))
			require.NoError(t, err)
			assert.Equal(t, contents(t, want), contents(t, trickled))
		})
	}
}

func TestBrokenInput(t *testing.T) {
	lines, messages := sample(t)
	good := lines[0] + "\n"
	check := func(input string, readable int, want ...string) {
		t.Helper()
		requests, err := read(strings.NewReader(input), withLimit(2000))
		assert.Len(t, requests, readable)
		assert.Contains(t, []errs.Kind{errs.BadInput, errs.TooLarge}, errs.KindOf(err))
		assert.NotContains(t, fmt.Sprint(err), wideTextHint)
		for _, part := range want {
			assert.ErrorContains(t, err, part)
		}
	}

	check(good+"\r\n"+`{"resourceSpans":[}`, 1, "line 3: invalid JSON: expected a value, and found `}`")
	check(good+"{\n\"resourceSpans\":\n[,]}", 1, "line 4: invalid JSON", "starts on line 2")
	check(good+lines[1][:60], 1, "line 2: the file ends inside the request")
	check(good+lines[1][:10]+"\n"+good, 1, "line 2: invalid JSON", "the end of a string")
	check(good+`{"resourceLogs":[{"scopeLogs":[]`+"\n"+strings.Repeat(good, 9), 1, "line 2: invalid JSON: the line ends inside")
	check("[\n"+good, 1, "ends inside the array that starts on line 1")
	check(good+"]", 1, "line 2: not OTLP")
	check(good+`{"level":"info","msg":"hi"}`, 1, `line 2: not OTLP: expected resourceSpans, resourceLogs, resourceMetrics or a trace from Tempo or Jaeger, found "level", "msg"`)
	check(`[1,2]`, 0, "line 1: not OTLP: expected a JSON object")
	check("\n\n2024-01-01 started\n", 0, "line 3: not OTLP: expected a JSON object, found `2024-01-01 started`")
	check(`{"resourceSpans":[{"librarySpans":[{"spans":[{}]}]}]}`, 0, `line 1: resourceSpans[0]: a ResourceSpans has no field "librarySpans"`)
	check(`{"resourceSpans":7}`, 0, "line 1: resourceSpans[0]: a ResourceSpans must be an object")
	check("{\"resourceSpans\":[\n{\"scopeSpans\":[{\"spans\":[\n{\"spanId\":\"no id\"}\n]}]}]}", 0, "line 3: ", "must be 16 hex digits, and is `no id`")
	check(`{"resourceLogs":[{"schemaUrl":"a\\/b","scopeLogs":7,"resource":null}]}`, 0, "a ScopeLogs must be an object")
	check(good+`{"resourceLogs":"`+strings.Repeat("x", 3000)+`"}`, 1, "line 2: the request is larger than the limit")

	first := string(framed(messages[0]))
	second := Position{Frame: 2, Offset: int64(len(first))}.String()
	check(first+"\x00\x00", 1, second+": the file ends inside the frame's length")
	check(first+"\x00\x00\x00\x09abc", 1, second+": the file ends after 3 of the message's 9 bytes")
	check(first+"\xff\xff\xff\xff", 1, second+": a length of 4294967295 bytes is damaged")
	check(first+string(framed([]byte("\x0a\x09abc"))), 1, second+": not OTLP protobuf: as traces, ")
	check(first+string(framed([]byte("\x10\x01"))), 1, second+": not OTLP protobuf: as traces, a TracesData has no field 2")
	check(first+string(framed([]byte(`{"a":1}`))), 1, second+": not OTLP")
	check(first+string(framed(zstandard(messages[1])[:20])), 1, second, "zstd")
	check(string(messages[0][:50]), 0, "byte 0: the file ends after")
	check(string(messages[0])+"x", 0, "where a resource should start")
	check(string(messages[0])+string(messages[1]), 0, "one message holds traces and logs")

	packed := gzipped([]byte(good + good))
	check(string(packed[:len(packed)-4]), 2, "line 3: the gzip data is cut short")
	check(string(packed[:5]), 0, "the gzip data is cut short")
	packed[len(packed)-5]++
	check(string(packed), 2, "gzip", "checksum")
	check(string(zstandard([]byte(good))[:40]), 0, "the zstd data is cut short")
	check(string(gzipped(gzipped(gzipped(gzipped([]byte(good)))))), 0, "compressed more than 3 times")
}

func TestTextInAnEncodingThatItDoesNotNameIsExplained(t *testing.T) {
	lines, _ := sample(t)
	for name, wide := range map[string]encoding.Encoding{
		"UTF-16LE": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-32LE": utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
		"UTF-32BE": utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	} {
		for _, text := range []string{lines[0], "\n" + lines[0], "[" + lines[0] + "]"} {
			file, err := wide.NewEncoder().String(text)
			require.NoError(t, err)
			requests, err := read(strings.NewReader(file))
			assert.Empty(t, requests, name)
			assert.ErrorContains(t, err, "save it as UTF-8", name)
		}
	}

	marked, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(lines[0][:60])
	require.NoError(t, err)
	_, err = read(strings.NewReader(marked))
	require.EqualError(t, err, "line 1: the file ends inside the request that starts here")
}

func TestNoTruncationPassesForAWholeFile(t *testing.T) {
	lines, messages := sample(t)
	line := []byte(lines[0])
	for _, file := range [][]byte{line, gzipped(line), zstandard(line), framed(messages[0]), messages[0]} {
		// The first byte of bare protobuf, on its own, is a blank line.
		for size := 2; size < len(file); size++ {
			_, err := read(bytes.NewReader(file[:size]))
			require.Error(t, err, "%q", file[:size])
		}
	}
}

func TestReadFailureIsReported(t *testing.T) {
	failure := errors.New("disk on fire")
	for name, file := range encodings(t) {
		_, err := read(io.MultiReader(bytes.NewReader(file[:len(file)/2]), iotest.ErrReader(failure)))
		assert.ErrorIs(t, err, failure, name)
		assert.Equal(t, errs.Internal, errs.KindOf(err), name)
	}
}

func TestErrorsCarryNoTerminalEscapes(t *testing.T) {
	for _, input := range []string{
		"\x1b]0;title\a",
		"{\"a\x1b[2J\":1}",
		`{"\u001b[2J\u009b\u202e":1}`,
		`{"resourceLogs":[{"\u001b[2J":1}]}`,
		"{\"resourceLogs\":[{\"schemaUrl\":\"\u009b\",\"scopeLogs\":1}]}",
	} {
		_, err := read(strings.NewReader(input))
		require.Error(t, err)
		assert.False(t, strings.ContainsAny(err.Error(), "\x1b\a\u009b\u202e"), "%q", err)
	}
}

func TestWarnings(t *testing.T) {
	check := func(input, want string) {
		t.Helper()
		var warnings []*Error
		requests := mustRead(t, input, OnWarning(func(warning *Error) { warnings = append(warnings, warning) }))
		assert.Equal(t, 1, requests[0].Records())
		require.Len(t, warnings, 1)
		assert.ErrorContains(t, warnings[0], want)
	}
	check("{\"resourceLogs\":[{\"scopeLogs\":[{\"logRecords\":[\n{\"mood\":1,\"flags\":1}]}]}]}", `line 2: ignored an unknown field: a LogRecord has no field "mood"`)
	check(`{"note":1,"resourceLogs":[{"scopeLogs":[{"logRecords":[{}]}]}]}`, `line 1: ignored an unknown field: a LogsData has no field "note"`)
	check("{\"resourceLogs\":[{\"scopeLogs\":[{\"logRecords\":[{\"eventName\":\"caf\xe9\"}]}]}]}", "not all UTF-8")
}

func TestSeveralSignalsInOneObject(t *testing.T) {
	lines, _ := sample(t)
	joined := strings.TrimSuffix(lines[0], "}") + "," + strings.TrimPrefix(lines[1], "{")
	assert.ElementsMatch(t, contents(t, mustRead(t, lines[0]+lines[1])), contents(t, mustRead(t, joined)))
}

func TestLongLine(t *testing.T) {
	body := strings.Repeat("x", 12<<20)
	requests := mustRead(t, `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"`+body+`"}}]}]}]}`)
	require.Len(t, requests, 1)
	record := requests[0].Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0)
	assert.Equal(t, len(body), len(record.Body().Str()))
}

func TestReadsNoFurtherThanItsCaller(t *testing.T) {
	lines, messages := sample(t)
	for _, unit := range [][]byte{[]byte(lines[0] + "\n"), framed(messages[0]), messages[0]} {
		input := bytes.NewReader(bytes.Repeat(unit, (barePartBytes+1<<20)/len(unit)))
		for request, err := range Requests(input) {
			require.NoError(t, err)
			assert.Equal(t, otlpdata.Traces, request.Signal)
			break
		}
		assert.Positive(t, input.Len())
	}
}

func FuzzRequests(f *testing.F) {
	for _, file := range encodings(f) {
		f.Add(file)
	}
	_, messages := sample(f)
	for _, message := range messages {
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		requests, err := read(bytes.NewReader(file), withLimit(1<<20))
		if err != nil {
			var located *Error
			require.ErrorAs(t, err, &located)
			require.Equal(t, printable.String(err.Error()), err.Error())
		}
		for _, request := range requests {
			marshal(t, request)
		}
	})
}

func TestRejectionsHaveTheirPlaceAndCostNoOtherRecord(t *testing.T) {
	lines, messages := sample(t)
	check := func(input string, wantRecords, wantRejected int, want ...string) {
		t.Helper()
		var records, rejected int
		var reasons []*Error
		for _, request := range mustRead(t, input, OnRejection(func(count int, more []*Error) {
			rejected += count
			reasons = append(reasons, more...)
		})) {
			records += request.Records()
		}
		assert.Equal(t, []int{wantRecords, wantRejected}, []int{records, rejected})
		require.Len(t, reasons, len(want))
		for i, part := range want {
			assert.ErrorContains(t, reasons[i], part)
		}
	}
	spans := func(list string) string { return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + list + "]}]}]}\n" }
	check(spans("{},\n7,\n{\n\"spanId\":\"no id\"}")+lines[0], 2, 2, "line 2: resourceSpans[0].scopeSpans[0].spans[1]: a Span must be", "line 4: ")
	check(lines[0]+"\n"+spans("1,2,3,4,5,6,7")+lines[0], 2, 7, "spans[0]", "spans[1]", "spans[2]", "spans[3]", "spans[4]", "line 2: and 2 more")
	check(lines[0]+"\n"+`{"ResourceLogs":[{}]}`+"\n"+lines[0], 2, 0, `line 2: not OTLP: expected resourceSpans`)
	check(`{"resourceLogs":[{"scopeLogs":[{"scope":{"name":"x","logRecords":[{}]}}]}]}`, 0, 0, `has no field "logRecords"`)
	check(string(framed(messages[0], []byte("\x0a\x06\x12\x04\x12\x02\x0a\x7f"), messages[2])), 2, 1, "frame 2 at byte")
}

func TestWhatAPostMayHoldAFileMayToo(t *testing.T) {
	deep := strings.Repeat(`{"arrayValue":{"values":[`, 100_000) + strings.Repeat("]}}", 100_000)
	for _, body := range []string{`{"doubleValue":NaN}`, `{"doubleValue":-Infinity}`, `{"doubleValue":null}`, deep} {
		text := `{"resourceLogs":[{"instrumentationLibraryLogs":[{"logs":[{"spanId":"sLCwsLCwsAE=","body":` + body + `}]}]}]}`
		posted, err := otlpdecode.FromJSON(otlpdata.Logs, []byte(text), otlpdecode.Budget{})
		require.NoError(t, err)
		got := mustRead(t, text)
		assert.Equal(t, contents(t, []otlpdata.Request{decode(posted).request}), contents(t, got))
		assert.Equal(t, 1, got[0].Records())
	}
}
