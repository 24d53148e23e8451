package quotaprocessor

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
)

func TestMetadataAndReadme(t *testing.T) {
	componenttest.CheckMetadata(t, NewFactory())
	componenttest.CheckReadme(t, NewFactory())
}

func TestConfig(t *testing.T) {
	require.Zero(t, componenttest.LoadConfig(t, NewFactory(), "quota").(*Config).limiter().Of("main"))

	all := componenttest.LoadConfig(t, NewFactory(), "quota/all").(*Config)
	require.Equal(t, component.MustNewIDWithName("lake", "cold"), all.Lake)
	require.Equal(t, "hosts", all.Tenant)
	require.Equal(t, quota.Limits{RowsPerSecond: 20000, BytesPerSecond: 10 << 20, StoredBytes: 50 << 30}, all.limiter().Of("main"))
	require.Equal(t, quota.Limits{RowsPerSecond: 100000, BytesPerSecond: 10 << 20}, all.limiter().Of("shop"))
}

func TestInvalidConfigs(t *testing.T) {
	componenttest.CheckInvalidConfigs(t, NewFactory(), map[string]string{
		"negative_default":  "must not be negative",
		"negative_override": "must not be negative",
		"not_a_size":        "is not a size",
		"bad_tenant":        "tenant name",
		"bad_override":      `tenant name "Shop"`,
		"unknown_limit":     "invalid keys: rows_per_minute",
	})
}
