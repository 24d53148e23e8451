// Package timeparse reads times and lengths of time as people write them.
package timeparse

import (
	"fmt"
	"time"

	"github.com/prometheus/common/model"
)

// Duration is written as in Go, 1.5h, or with days, weeks and years, as in 30d.
type Duration time.Duration

// Parse reads either form.
func Parse(text string) (time.Duration, error) {
	if parsed, err := time.ParseDuration(text); err == nil {
		return parsed, nil
	}
	parsed, err := model.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a duration; write one such as 500ms, 15m, 12h or 30d", text)
	}
	return time.Duration(parsed), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
	*d = Duration(parsed)
	return err
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string { return time.Duration(d).String() }
