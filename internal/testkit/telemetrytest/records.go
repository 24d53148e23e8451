package telemetrytest

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// Records has a line of text for each record, with its resource and scope, after the normalisation
// that docs/schema.md describes. It is made from pdata's own OTLP/JSON, so it shares no code with
// Tarn's conversion, and it covers any field that OTLP gains.
type Records []string

type object = map[string]any

// RecordsOf lists the records of requests.
func RecordsOf(t testing.TB, requests ...otlpdata.Request) Records {
	t.Helper()
	var all Records
	for _, request := range requests {
		var text []byte
		var err error
		var levels []string
		switch request.Signal {
		case otlpdata.Traces:
			text, err = new(ptrace.JSONMarshaler).MarshalTraces(request.Traces)
			levels = []string{"resourceSpans", "scopeSpans", "spans"}
		case otlpdata.Logs:
			text, err = new(plog.JSONMarshaler).MarshalLogs(request.Logs)
			levels = []string{"resourceLogs", "scopeLogs", "logRecords"}
		default:
			text, err = new(pmetric.JSONMarshaler).MarshalMetrics(request.Metrics)
			levels = []string{"resourceMetrics", "scopeMetrics", "metrics", "dataPoints"}
		}
		require.NoError(t, err)
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		var root object
		require.NoError(t, decoder.Decode(&root))
		all = flatten(t, all, "", normalise(root, false).(object), levels)
	}
	return all
}

func flatten(t testing.TB, out Records, prefix string, node object, levels []string) Records {
	for _, kind := range []string{"gauge", "sum", "histogram", "exponentialHistogram", "summary"} {
		if data, found := node[kind].(object); found && len(levels) == 1 {
			maps.Copy(node, data)
			node[kind] = true
		}
	}
	var children []any
	if len(levels) > 0 {
		children, _ = node[levels[0]].([]any)
		delete(node, levels[0])
	} else if node["timeUnixNano"] == nil && node["observedTimeUnixNano"] != nil {
		node["timeUnixNano"] = node["observedTimeUnixNano"]
	}
	text, err := json.Marshal(node)
	require.NoError(t, err)
	if len(levels) == 0 {
		return append(out, prefix+string(text))
	}
	for _, child := range children {
		out = flatten(t, out, prefix+string(text), child.(object), levels[1:])
	}
	return out
}

// normalise turns lists of attributes into objects, where the last of a key wins, and applies the JSON typing inside them.
func normalise(node any, inJSON bool) any {
	switch node := node.(type) {
	case []any:
		for i := range node {
			node[i] = normalise(node[i], inJSON)
		}
	case object:
		for key, value := range node {
			switch _, isText := value.(string); {
			case inJSON && (key == "bytesValue" || key == "doubleValue" && isText):
				return object{"stringValue": value}
			case key == "kvlistValue":
				node[key] = normaliseAttributes(value.(object)["values"])
			case key == "attributes" || key == "filteredAttributes" || key == "metadata":
				node[key] = normaliseAttributes(value)
			default:
				node[key] = normalise(value, inJSON || key == "arrayValue")
			}
		}
	}
	return node
}

func normaliseAttributes(list any) object {
	entries, _ := list.([]any)
	byKey := object{}
	for _, entry := range entries {
		key, _ := entry.(object)["key"].(string)
		byKey[key] = normalise(entry.(object)["value"], true)
	}
	return byKey
}

// RequireEqual fails unless both have the same records, as often, in any order.
func RequireEqual(t testing.TB, want, got Records, explanation ...any) {
	t.Helper()
	surplus := map[string]int{}
	for _, record := range got {
		surplus[record]++
	}
	for _, record := range want {
		surplus[record]--
	}
	var missing, extra []string
	for _, record := range slices.Sorted(maps.Keys(surplus)) {
		if surplus[record] < 0 {
			missing = append(missing, record)
		} else if surplus[record] > 0 {
			extra = append(extra, record)
		}
	}
	if len(missing)+len(extra) > 0 {
		t.Fatalf("%v: wanted %d records and got %d: %d are missing and %d are extra\nmissing: %.3000s\nextra:   %.3000s",
			explanation, len(want), len(got), len(missing), len(extra), missing[:min(1, len(missing))], extra[:min(1, len(extra))])
	}
}
