package otlpreceiver

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"go.opentelemetry.io/collector/config/configgrpc"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configoptional"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// Config is the configuration of the otlp receiver. It has the keys of the Collector's.
type Config struct {
	Protocols Protocols `mapstructure:"protocols"`

	_ struct{} // keeps literals keyed, so that fields can be added
}

// Protocols are served if they are named.
type Protocols struct {
	GRPC configoptional.Optional[configgrpc.ServerConfig] `mapstructure:"grpc"`
	HTTP configoptional.Optional[HTTPConfig]              `mapstructure:"http"`

	_ struct{}
}

// HTTPConfig is the Collector's settings of a server, and the path of each signal.
type HTTPConfig struct {
	Server      confighttp.ServerConfig `mapstructure:",squash"`
	TracesPath  string                  `mapstructure:"traces_url_path"`
	LogsPath    string                  `mapstructure:"logs_url_path"`
	MetricsPath string                  `mapstructure:"metrics_url_path"`

	_ struct{}
}

// Validate implements xconfmap.Validator.
func (c *Config) Validate() error {
	if !c.Protocols.GRPC.HasValue() && !c.Protocols.HTTP.HasValue() {
		return errors.New("protocols must have grpc, http or both")
	}
	if http := c.Protocols.HTTP.Get(); http != nil {
		_, err := http.paths()
		return err
	}
	return nil
}

func (c *HTTPConfig) paths() (map[otlpdata.Signal]string, error) {
	paths := map[otlpdata.Signal]string{otlpdata.Traces: c.TracesPath, otlpdata.Logs: c.LogsPath, otlpdata.Metrics: c.MetricsPath}
	taken := map[string]bool{}
	for signal, text := range paths {
		parsed, err := url.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("%s_url_path: %w", signal, err)
		}
		path := "/" + strings.TrimPrefix(parsed.Path, "/")
		if taken[path] {
			return nil, fmt.Errorf("two signals have the path %s", path)
		}
		taken[path] = true
		paths[signal] = path
	}
	return paths, nil
}
