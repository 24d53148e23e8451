package alertextension

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/tarnhq/tarn/internal/base/timeparse"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
)

func TestReadmeAndMetadata(t *testing.T) {
	componenttest.CheckReadme(t, NewFactory())
	componenttest.CheckMetadata(t, NewFactory())
}

func TestEverySetting(t *testing.T) {
	require.Equal(t, &Config{
		Lake:    component.MustNewIDWithName("lake", "other"),
		Control: component.MustNewIDWithName("control", "other"),
		Timeout: timeparse.Duration(time.Minute),
	}, componenttest.LoadConfig(t, NewFactory(), "alerts/all"))
}

func TestInvalidConfigs(t *testing.T) {
	componenttest.CheckInvalidConfigs(t, NewFactory(), map[string]string{
		"unknown_key":          "invalid keys: rules",
		"short_delay":          "from 1s to 1h",
		"long_delay":           "from 1s to 1h",
		"timeout_without_unit": "give it a unit",
		"no_timeout":           "must be at least 1s",
	})
}
