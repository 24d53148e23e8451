package otlpdata

import (
	"fmt"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// Signal is a kind of telemetry. The zero value is none of them.
type Signal int

// The signals that Tarn stores.
const (
	Traces Signal = iota + 1
	Logs
	Metrics
)

// String gives the name that OTLP uses in its URL paths.
func (s Signal) String() string {
	switch s {
	case Traces:
		return "traces"
	case Logs:
		return "logs"
	case Metrics:
		return "metrics"
	}
	return fmt.Sprintf("Signal(%d)", int(s))
}

// ParseSignal is the inverse of String.
func ParseSignal(name string) (Signal, error) {
	for _, s := range []Signal{Traces, Logs, Metrics} {
		if name == s.String() {
			return s, nil
		}
	}
	return 0, errs.BadInput.Errorf("unknown signal %q: use traces, logs or metrics", name)
}
