package metrics_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/textparse"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.yaml.in/yaml/v3"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/memory"
	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/testkit/shareddata"
)

func readShared(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	if filepath.Ext(path) == ".gz" {
		unzipped, err := gzip.NewReader(bytes.NewReader(content))
		require.NoError(t, err)
		content, err = io.ReadAll(unzipped)
		require.NoError(t, err)
	}
	return content
}

// expressionsIn finds every expr in a rule file or a Grafana dashboard.
func expressionsIn(document any) (all []string) {
	switch document := document.(type) {
	case []any:
		for _, element := range document {
			all = append(all, expressionsIn(element)...)
		}
	case map[string]any:
		for key, value := range document {
			if text, isText := value.(string); isText && key == "expr" && text != "" {
				all = append(all, text)
			}
			all = append(all, expressionsIn(value)...)
		}
	}
	return all
}

// addNodes stores a real scrape of the node exporter, for some nodes, every four minutes for an hour.
func addNodes(r *rig, nodes int) {
	scrape := readShared(r.t, shareddata.Path(r.t, "data/prometheus/node-exporter-scrape.txt.gz"))
	for node := range nodes {
		e := exportOf(map[string]any{"service.name": "node-exporter", "service.instance.id": strconv.Itoa(node)})
		gauges := map[string]pmetric.NumberDataPointSlice{}
		entries := textparse.NewPromParser(scrape, labels.NewSymbolTable(), false)
		for {
			entry, err := entries.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			require.NoError(r.t, err)
			if entry != textparse.EntrySeries {
				continue
			}
			var set labels.Labels
			entries.Labels(&set)
			_, _, value := entries.Series()
			name := set.Get("__name__")
			if _, known := gauges[name]; !known {
				gauges[name] = e.gauge(name, "")
			}
			var attributes []string
			set.Range(func(l labels.Label) { attributes = append(attributes, l.Name, l.Value) })
			for at := 0; at < 3600; at += 240 {
				addPoint(gauges[name], at, at, attributes...).SetDoubleValue(value + float64(at))
			}
		}
		r.Add(e.Request)
	}
}

func TestPublishedRulesAndDashboardsRunIn512MiB(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	addNodes(r, 2)
	r.Store = metrics.New(r.Lake.Lake, r.Engine(), metrics.Limits{Series: 200_000, Memory: memory.PromQL.Of(512*bytesize.MiB) / 8 * 7})
	fill := strings.NewReplacer("$__rate_interval", "10m", "$node", "0", "$job", "node-exporter")
	checked, answered := 0, 0
	for _, pattern := range []string{"prometheus/*.yaml", "grafana/*.json.gz"} {
		paths, err := filepath.Glob(filepath.Join(shareddata.Path(t, "data"), pattern))
		require.NoError(t, err)
		for _, path := range paths {
			var document any
			require.NoError(t, yaml.Unmarshal(readShared(t, path), &document))
			for _, promQL := range expressionsIn(document) {
				promQL = fill.Replace(promQL)
				require.NoError(t, metrics.CheckInstant(promQL), promQL)
				checked++
				if len(r.ask(overSteps(120, 30*time.Second, promQL)).Series()) > 0 {
					answered++
				}
			}
		}
	}
	t.Logf("%d expressions, of which %d have an answer on this data", checked, answered)
	require.Greater(t, checked, 400)
	require.Greater(t, answered, 150)
}
