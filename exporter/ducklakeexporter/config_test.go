package ducklakeexporter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
)

func TestMetadataAndReadme(t *testing.T) {
	componenttest.CheckMetadata(t, NewFactory())
	componenttest.CheckReadme(t, NewFactory())
}

func TestConfig(t *testing.T) {
	require.Equal(t, writer.DefaultSettings, componenttest.LoadConfig(t, NewFactory(), "ducklake").(*Config).settings())

	all := componenttest.LoadConfig(t, NewFactory(), "ducklake/all").(*Config)
	require.Equal(t, component.MustNewIDWithName("lake", "cold"), all.Lake)
	require.Equal(t, "shop", all.Tenant)
	require.Equal(t, writer.Settings{Ack: writer.AckCommit, FlushInterval: 100 * time.Millisecond, FlushRows: 5000, MaxBufferBytes: 1 << 30}, all.settings())
}

func TestInvalidConfigs(t *testing.T) {
	componenttest.CheckInvalidConfigs(t, NewFactory(), map[string]string{
		"unknown_ack":           "must be wal or commit",
		"interval_without_unit": "give it a unit",
		"empty_batch":           "flush_batch_size must be at least 1",
		"small_buffer":          "must be from 64 KiB to 2.0 GiB",
		"large_buffer":          "must be from 64 KiB to 2.0 GiB",
		"not_a_size":            "is not a size",
		"negative_inline_rows":  "inline_rows must be from 0 to 10000",
		"many_inline_rows":      "inline_rows must be from 0 to 10000",
		"bad_tenant":            "tenant name",
		"queue":                 "invalid keys: sending_queue",
	})
}
