package pdatarows_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// FuzzStoredJSON compares the builder's JSON, and the quick reader of it, with encoding/json, for any logs that can be decoded.
func FuzzStoredJSON(f *testing.F) {
	for seed := range uint64(8) {
		body, _ := telemetrytest.NewGenerator(seed).Request(otlpdata.Logs, 2).MarshalProto()
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(body)
		if err != nil {
			return
		}
		batch := telemetrytest.BatchOf(otlpdata.FromLogs(logs))
		require.Equal(t, logs.LogRecordCount(), batch.Len)
		for _, column := range []*schema.Column{schema.Logs.Attributes, schema.Logs.Resource} {
			for text := range batch.All().Texts(column) {
				want, got := map[string]json.RawMessage{}, map[string]json.RawMessage{}
				require.NoError(t, json.Unmarshal([]byte(text), &want))
				for spelt, value := range rows.Members(text) {
					var key string
					require.NoError(t, json.Unmarshal([]byte(`"`+spelt+`"`), &key))
					require.NotContains(t, got, key)
					got[key] = json.RawMessage(value)
				}
				require.Equal(t, want, got)
			}
		}
	})
}
