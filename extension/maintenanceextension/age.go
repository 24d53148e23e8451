package maintenanceextension

import (
	"time"

	"github.com/tarnhq/tarn/internal/base/timeparse"
	"github.com/tarnhq/tarn/internal/maintenance/retention"
)

const defaultWord = "default"

// Age is a duration, or the word default, which takes back the one that the lake had.
type Age time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Age) UnmarshalText(text []byte) error {
	if string(text) == defaultWord {
		*a = Age(retention.Default)
		return nil
	}
	return (*timeparse.Duration)(a).UnmarshalText(text)
}

// MarshalText implements encoding.TextMarshaler.
func (a Age) MarshalText() ([]byte, error) {
	if a == Age(retention.Default) {
		return []byte(defaultWord), nil
	}
	return timeparse.Duration(a).MarshalText()
}

func (a *Age) check(name string) error {
	if a != nil && *a == Age(retention.Default) {
		return nil
	}
	return checkIfSet(name, (*timeparse.Duration)(a))
}
