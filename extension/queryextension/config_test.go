package queryextension

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/ai/assistant"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
)

func TestReadmeAndMetadata(t *testing.T) {
	componenttest.CheckReadme(t, NewFactory())
	componenttest.CheckMetadata(t, NewFactory())
}

func TestEverySetting(t *testing.T) {
	config := componenttest.LoadConfig(t, NewFactory(), "query/all").(*Config)
	require.Equal(t, "0.0.0.0:8080", config.Server.NetAddr.Endpoint)
	require.Equal(t, []string{"tarn.test"}, config.AllowedHosts)
	require.Equal(t, 10*time.Second, config.Timeout)
	require.EqualValues(t, 500, config.MaxRows)
	require.Equal(t, AssistantConfig{
		Provider: "openai", Model: "local", APIKey: "secret", BaseURL: "https://model.test/v1",
		Limits: assistant.Limits{MaxSteps: 4, MaxTokens: 20_000, MaxOutputTokens: 1000, Timeout: time.Minute, DailyTokens: 300_000},
	}, config.Assistant)
}

func TestSiteAndDependenciesFollowFromTheSettings(t *testing.T) {
	for name, want := range map[string]struct {
		url, dependencies string
		login, assistant  bool
	}{
		"query":          {url: "http://127.0.0.1:7480", dependencies: "[lake]"},
		"query/all":      {url: "https://tarn.test", dependencies: "[lake/other control/other]", login: true, assistant: true},
		"query/insecure": {url: "http://localhost:8080", dependencies: "[lake]"},
		"query/guarded":  {url: "https://localhost:8443", dependencies: "[lake bearertokenauth]"},
	} {
		config := componenttest.LoadConfig(t, NewFactory(), name).(*Config)
		require.Equal(t, want.url, config.site().URL, name)
		require.Equal(t, want.login, config.site().Login, name)
		require.Equal(t, want.assistant, config.Assistant.build() != nil, name)
		require.Equal(t, want.dependencies, fmt.Sprint((&queryExtension{config: config}).Dependencies()), name)
	}
}

func TestInvalidConfigs(t *testing.T) {
	componenttest.CheckInvalidConfigs(t, NewFactory(), map[string]string{
		"unknown_key":                    "invalid keys: port",
		"endpoint_without_port":          "must be a host and a port",
		"open_to_all":                    "is not on loopback and there is no login",
		"control_as_auth":                "set login: true in its place",
		"public_url_with_path":           "with no path",
		"timeout_without_unit":           "timeout is 30ns",
		"no_rows":                        "max_rows must be",
		"model_without_provider":         "provider is missing",
		"unknown_provider":               "neither anthropic nor openai",
		"no_model":                       "model is missing",
		"no_key":                         "api_key is missing",
		"key_with_space":                 "has a space",
		"base_url_with_password":         "with no user, password or query",
		"one_step":                       "max_steps must be",
		"few_tokens":                     "max_tokens must be",
		"assistant_timeout_without_unit": "timeout is 5ns",
	})
}
