package alertextension

import (
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/tarnhq/tarn/internal/base/timeparse"
)

// Config is the configuration of the alerts extension.
type Config struct {
	// Lake is the lake extension that the rules read.
	Lake component.ID `mapstructure:"lake"`
	// Control is the control extension that keeps rules, channels and their state.
	Control component.ID `mapstructure:"control"`
	// Delay is how long telemetry is given to arrive before a rule judges it.
	Delay timeparse.Duration `mapstructure:"delay"`
	// Timeout bounds one evaluation of one rule.
	Timeout timeparse.Duration `mapstructure:"timeout"`
	// BuiltInRules watch the lake itself.
	BuiltInRules bool `mapstructure:"built_in_rules"`

	_ struct{} // keeps literals keyed, so that fields can be added
}

// Validate implements xconfmap.Validator.
func (c *Config) Validate() error {
	delay := time.Duration(c.Delay)
	if delay != 0 && (delay < time.Second || delay > time.Hour) {
		return fmt.Errorf("delay is %s and must be 0s, or from 1s to 1h; give it a unit, as in 15s", c.Delay)
	}
	if time.Duration(c.Timeout) < time.Second {
		return fmt.Errorf("timeout is %s and must be at least 1s; give it a unit, as in 30s", c.Timeout)
	}
	return nil
}
