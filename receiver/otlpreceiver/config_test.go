package otlpreceiver

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
)

func TestMetadataAndReadme(t *testing.T) {
	componenttest.CheckMetadata(t, NewFactory())
	componenttest.CheckReadme(t, NewFactory())
}

func TestConfig(t *testing.T) {
	both := componenttest.LoadConfig(t, NewFactory(), "otlp").(*Config).Protocols
	require.Equal(t, "localhost:4317", both.GRPC.Get().NetAddr.Endpoint)
	require.Equal(t, "localhost:4318", both.HTTP.Get().Server.NetAddr.Endpoint)

	one := componenttest.LoadConfig(t, NewFactory(), "otlp/http").(*Config).Protocols
	require.False(t, one.GRPC.HasValue())
	require.EqualValues(t, 1000, one.HTTP.Get().Server.MaxRequestBodySize)
	paths, err := one.HTTP.Get().paths()
	require.NoError(t, err)
	require.Equal(t, map[otlpdata.Signal]string{otlpdata.Traces: "/otlp/traces", otlpdata.Logs: "/otlp/logs", otlpdata.Metrics: "/v1/metrics"}, paths)
}

func TestInvalidConfigs(t *testing.T) {
	componenttest.CheckInvalidConfigs(t, NewFactory(), map[string]string{
		"no_protocol":      "grpc, http or both",
		"unknown_protocol": "invalid keys: thrift",
		"bad_path":         "logs_url_path",
		"shared_path":      "two signals have the path /v1/traces",
		"negative_size":    "max_recv_msg_size_mib",
	})
}
