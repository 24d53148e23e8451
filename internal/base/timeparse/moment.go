package timeparse

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
)

var unixPattern = regexp.MustCompile(`^\d{1,19}(\.\d{1,9})?$`)

// ParseMoment reads a time: RFC 3339, a date, Unix seconds to nanoseconds, now, or now-15m.
func ParseMoment(text string, now time.Time) (time.Time, error) {
	// In a URL, a plus that was not escaped arrives as a space.
	spelt := strings.ReplaceAll(strings.TrimSpace(text), " ", "+")
	if offset, relative := strings.CutPrefix(spelt, "now"); relative {
		if offset == "" {
			return now, nil
		}
		if length, err := Parse(offset[1:]); err == nil && offset[0] == '-' {
			return now.Add(-length), nil
		} else if err == nil && offset[0] == '+' {
			return now.Add(length), nil
		}
	}
	if at, isUnix := parseUnix(spelt); isUnix {
		return at, nil
	}
	for _, layout := range []string{time.RFC3339Nano, time.DateOnly} {
		if at, err := time.Parse(layout, spelt); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write 2026-03-01T12:00:00Z, Unix seconds to nanoseconds, now or now-15m", text)
}

// parseUnix tells the unit by the number of digits, which is right from 1973 to 2262.
func parseUnix(text string) (time.Time, bool) {
	if !unixPattern.MatchString(text) {
		return time.Time{}, false
	}
	whole, _, _ := strings.Cut(text, ".")
	unit := int64(time.Second)
	for digits := 11; digits < len(whole); digits += 3 {
		unit /= 1000
	}
	number, _ := new(big.Rat).SetString(text)
	number.Mul(number, big.NewRat(unit, 1))
	seconds, nanos := new(big.Int).DivMod(new(big.Int).Quo(number.Num(), number.Denom()), big.NewInt(1e9), new(big.Int))
	return time.Unix(seconds.Int64(), nanos.Int64()).UTC(), true
}
