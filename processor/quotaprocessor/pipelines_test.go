package quotaprocessor

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/tarnhq/tarn/internal/ingest/writepath"
)

var quotaID = component.MustNewID("quota")

func parsePipelines(t *testing.T, section string) writepath.Pipelines {
	retrieved, err := confmap.NewRetrievedFromYAML([]byte("service: {pipelines: {" + section + "}}"))
	require.NoError(t, err)
	config, err := retrieved.AsConf()
	require.NoError(t, err)
	pipelines, err := writepath.ReadPipelines(config)
	require.NoError(t, err)
	return pipelines
}

func TestWhichPipelinesBringEveryTicketToALake(t *testing.T) {
	obstacle := func(section string) string {
		return findObstacle(parsePipelines(t, section), pipeline.SignalLogs, quotaID)
	}
	const plain = "logs: {receivers: [otlp], processors: [quota], exporters: [ducklake]}"
	require.Empty(t, obstacle(plain))
	require.Empty(t, obstacle("logs: {processors: [batch, quota, filter/noise, transform, quota/2], exporters: [ducklake, ducklake/a]}"))
	require.Empty(t, obstacle(plain+", traces: {processors: [quota, batch]}, logs/other: {processors: [quota/2, batch]}"))

	require.Contains(t, obstacle("logs: {processors: [quota, filter, batch/big], exporters: [ducklake]}"), "batch/big follows it")
	require.Contains(t, obstacle("logs: {processors: [quota, unheard_of], exporters: [ducklake]}"), "unheard_of follows it")
	require.Contains(t, obstacle(plain+", logs/out: {processors: [quota], exporters: [otlp]}"), "logs/out has no ducklake exporter")
	require.Contains(t, obstacle("logs: {processors: [quota], exporters: [ducklake, otlp]}"), "also exports to otlp")
	require.Contains(t, obstacle(""), "not known")
}
