package otlpdecode_test

import (
	"encoding/json"
	"regexp"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func addSeeds(f *testing.F, isJSON bool) {
	for i, signal := range telemetrytest.Signals {
		for seed := range uint64(4) {
			body, text := encode(f, telemetrytest.NewGenerator(seed).Request(signal, 2))
			if isJSON {
				body = text
			}
			f.Add(uint8(i), body)
		}
	}
}

// requireSound holds for any bytes. It returns nil for a request that was refused.
func requireSound(t *testing.T, request otlpdecode.Request) (*rows.Batch, otlpdecode.Outcome) {
	batch, outcome, err := decode(t, request)
	if err != nil {
		require.True(t, utf8.ValidString(err.Error()))
		return nil, outcome
	}
	require.True(t, utf8.ValidString(outcome.Message()))
	require.Equal(t, outcome.Rejected > 0, outcome.Rejected > 0 && outcome.Message() != "", "a rejection has a reason")
	require.GreaterOrEqual(t, outcome.Records+outcome.Rejected, request.Records(), "each record is stored or counted")
	require.NoError(t, rows.NewBatch(batch.Table).ReadBinary(batch.AppendBinary(nil)))
	for row := range batch.Len {
		for _, name := range []string{"attributes", "resource", "repairs"} {
			text := cell(batch, row, name)
			require.True(t, text == "NULL" || json.Valid([]byte(text)) && utf8.ValidString(text), text)
		}
	}
	return batch, outcome
}

func FuzzProtobuf(f *testing.F) {
	addSeeds(f, false)
	f.Fuzz(func(t *testing.T, which uint8, body []byte) {
		signal := telemetrytest.Signals[which%3]
		batch, outcome := requireSound(t, otlpdecode.FromProto(signal, body))
		want, err := stock(signal, body, false)
		// pdata here drops the scopes of early OTLP, and fields that it does not know.
		if batch != nil && err == nil && outcome.Rejected+outcome.Mended == 0 && want.Records() == batch.Len {
			requireSameRows(t, rowsOfPdata(want), batch)
		}
	})
}

func FuzzJSON(f *testing.F) {
	addSeeds(f, true)
	f.Add(uint8(1), []byte(wrap(otlpdata.Logs, `{"body":{"a":[1,NaN]},"traceId":"sLCwsLCwsAE=","timeUnixNano":{"low":1,"high":2},"attributes":{"\ud800":null}}`)))
	f.Add(uint8(0), []byte(jaegerReply(jaegerTrace(jaegerSpan(
		`"tags":[{"key":"k","type":"int64","value":1}],"logs":[{"timestamp":1.5,"fields":[]}],"references":[{"refType":"CHILD_OF","spanID":"1"}],"warnings":["w"]`)))))
	f.Add(uint8(0), []byte(`{"trace":`+wrap(otlpdata.Traces, "{}")+`,"message":"m","errors":[{"msg":"e"}]}`))
	isObject := regexp.MustCompile(`^\s*\{`)
	f.Fuzz(func(t *testing.T, which uint8, body []byte) {
		request, err := otlpdecode.FromJSON(telemetrytest.Signals[which%3], body, otlpdecode.Budget{})
		if json.Valid(body) && isObject.Match(body) {
			require.NoError(t, err)
		}
		if err == nil {
			requireSound(t, request)
		}
	})
}
