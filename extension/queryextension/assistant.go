package queryextension

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"

	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/tarnhq/tarn/internal/ai/assistant"
	"github.com/tarnhq/tarn/internal/ai/provider"
)

// AssistantConfig names the model that the assistant uses. Without a provider, it is off.
type AssistantConfig struct {
	// Provider is anthropic, or openai for any server with OpenAI's Chat Completions API.
	Provider string              `mapstructure:"provider"`
	Model    string              `mapstructure:"model"`
	APIKey   configopaque.String `mapstructure:"api_key"`
	// BaseURL replaces the provider's own address.
	BaseURL string           `mapstructure:"base_url"`
	Limits  assistant.Limits `mapstructure:",squash"`

	_ struct{} // keeps literals keyed, so that fields can be added
}

var baseURL = regexp.MustCompile(`^https?://[^/?#@\s]+(/[^?#\s]*)?$`)

// Validate implements xconfmap.Validator. It quotes neither the key nor the URL, which may hold one by mistake.
func (c *AssistantConfig) Validate() error {
	switch {
	case c.Provider == "" && c.Model+c.BaseURL+string(c.APIKey) == "":
		return nil
	case c.Provider == "":
		return errors.New("provider is missing; set it to anthropic or openai")
	case c.Provider != provider.Anthropic && c.Provider != provider.OpenAI:
		return fmt.Errorf("provider %q is neither anthropic nor openai; for a compatible server, use openai with a base_url", c.Provider)
	case c.Model == "":
		return errors.New("model is missing; name one that can call tools")
	case c.APIKey == "" && c.BaseURL == "":
		return errors.New("api_key is missing, and Tarn takes none from the environment by itself; write ${env:NAME}, or give the base_url of a server that needs none")
	case strings.ContainsFunc(string(c.APIKey), unicode.IsSpace):
		return errors.New("api_key has a space or a line break in it")
	case c.BaseURL != "" && !baseURL.MatchString(c.BaseURL):
		return errors.New("base_url must be an http or https URL with no user, password or query, as in http://127.0.0.1:11434/v1")
	case c.Limits.MaxSteps < 2 || c.Limits.MaxSteps > 100:
		return errors.New("max_steps must be from 2 to 100")
	case c.Limits.MaxTokens < 10_000 || c.Limits.MaxOutputTokens < 1:
		return errors.New("max_tokens must be at least 10000, which the tools' descriptions and a short answer take, and max_output_tokens at least 1")
	case c.Limits.DailyTokens != 0 && c.Limits.DailyTokens < 10_000:
		return errors.New("daily_tokens must be at least 10000, or 0 for no limit")
	case c.Limits.Timeout < time.Second:
		return fmt.Errorf("timeout is %s and must be at least 1s; give it a unit, as in 5m", c.Limits.Timeout)
	}
	return nil
}

func (c *AssistantConfig) build() *assistant.Assistant {
	if c.Provider == "" {
		return nil
	}
	model := provider.New(provider.Settings{Provider: c.Provider, Model: c.Model, BaseURL: c.BaseURL, Key: string(c.APIKey)})
	return &assistant.Assistant{Provider: c.Provider, ModelName: c.Model, Model: model, Limits: c.Limits}
}
