package otlpdecode_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
	"github.com/tarnhq/tarn/internal/table/pdatarows"
	"github.com/tarnhq/tarn/internal/table/rows"
)

var arrival = time.Date(2026, 3, 5, 0, 0, 0, 0, time.UTC)

func fromJSON(t testing.TB, signal otlpdata.Signal, text string) otlpdecode.Request {
	t.Helper()
	request, err := otlpdecode.FromJSON(signal, []byte(text), otlpdecode.Budget{})
	require.NoError(t, err)
	return request
}

func direct(request otlpdecode.Request) (*rows.Batch, otlpdecode.Outcome, error) {
	builder := new(rows.Builder)
	builder.Begin(pdatarows.TableOf(request.Signal), arrival)
	outcome, err := request.Decode(builder, otlpdecode.Budget{})
	return builder.Finish(), outcome, err
}

func rowsOfPdata(request otlpdata.Request) *rows.Batch {
	return pdatarows.Convert(new(rows.Builder), request, arrival)
}

// decode also requires the same rows by way of pdata, and by way of the protobuf that a further collector would send.
func decode(t testing.TB, request otlpdecode.Request) (*rows.Batch, otlpdecode.Outcome, error) {
	t.Helper()
	batch, outcome, err := direct(request)
	sink := otlpdata.NewSink(request.Signal)
	again, errAgain := request.Decode(sink, otlpdecode.Budget{ForPdata: true})
	require.Equal(t, fmt.Sprint(err), fmt.Sprint(errAgain))
	if err != nil {
		return nil, outcome, err
	}
	require.Equal(t, outcome, again)
	require.Equal(t, outcome.Records, batch.Len)
	requireSameRows(t, batch, rowsOfPdata(sink.Request))

	if outcome.Records == 0 { // then nothing is sent on
		return batch, outcome, nil
	}
	forwarded, err := sink.Request.MarshalProto()
	require.NoError(t, err)
	second, _, err := direct(otlpdecode.FromProto(request.Signal, forwarded))
	require.NoError(t, err)
	requireSameRows(t, batch, second)
	return batch, outcome, nil
}

func requireSameRows(t testing.TB, want, got *rows.Batch) {
	t.Helper()
	if string(want.AppendBinary(nil)) == string(got.AppendBinary(nil)) {
		return
	}
	require.Equal(t, want.Len, got.Len)
	for row := range want.Len {
		for _, c := range want.Table.Columns {
			require.Equal(t, cell(want, row, c.Name), cell(got, row, c.Name), "%s of row %d", c.Name, row)
		}
	}
}

func cell(batch *rows.Batch, row int, name string) string {
	for _, c := range batch.Table.Columns {
		if c.Name != name {
			continue
		}
		v := batch.Vector(c)
		ref := v.Ref(int32(row))
		switch {
		case ref == rows.Null:
			return "NULL"
		case c.HoldsBytes():
			return string(v.Bytes(ref))
		default:
			return fmt.Sprint(v.Word(ref))
		}
	}
	panic("no column " + name)
}

const (
	serviceJSON = `"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"desk"}}]}`
	traceHex    = "c0ffee015a5a5a5a5afa5a5a5a5a5a01"
	spanHex     = "b0b0b0b0b0b0b001"
	spanTimes   = `"startTimeUnixNano":"1772445600000000000","endTimeUnixNano":"1772445600100000000"`
	timeJSON    = `"timeUnixNano":"1772445600000000000"`
)

// wrap puts spans, log records or metrics into a request.
func wrap(signal otlpdata.Signal, members ...string) string {
	names := map[otlpdata.Signal][2]string{
		otlpdata.Traces: {"Spans", "spans"}, otlpdata.Logs: {"Logs", "logRecords"}, otlpdata.Metrics: {"Metrics", "metrics"},
	}[signal]
	return fmt.Sprintf(`{"resource%s":[{%s,"scope%[1]s":[{%[3]q:[%s]}]}]}`, names[0], serviceJSON, names[1], strings.Join(members, ","))
}

func field(number protowire.Number, parts ...string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), strings.Join(parts, "")))
}

func fixed(number protowire.Number, word uint64) string {
	return string(protowire.AppendFixed64(protowire.AppendTag(nil, number, protowire.Fixed64Type), word))
}

func pair(key string, value ...string) string { return field(1, key) + field(2, value...) }

// wrapProto is wrap for protobuf. The scope comes before the resource, as protobuf allows.
func wrapProto(signal otlpdata.Signal, members ...string) otlpdecode.Request {
	var scope string
	for _, member := range members {
		scope += field(2, member)
	}
	resource := field(1, field(1, pair("service.name", field(1, "desk"))))
	return otlpdecode.FromProto(signal, []byte(field(1, field(2, scope), resource)))
}
