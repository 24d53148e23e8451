// Package report keeps the benchmark's figures, and sets their medians against the targets.
package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
)

// A Key names a figure: what was measured, and of which system or under which condition.
type Key struct{ Measure, Of string }

// Figures has a value from each run.
type Figures map[Key][]float64

func (f Figures) median(key Key) (float64, bool) {
	values := slices.Sorted(slices.Values(f[key]))
	if len(values) == 0 {
		return 0, false
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2, true
}

// A Row compares one measure of two things, or with no Against gives it for one.
type Row struct {
	Measure, Of, Against string
	// Target is for the ratio, or for the figure if there is nothing to compare it with.
	Target Target
}

// A Target is a bound. The zero value is none.
type Target struct {
	text string
	met  func(float64) bool
}

// AtLeast is met by the bound itself.
func AtLeast(bound float64) Target {
	return Target{"at least " + Number(bound), func(value float64) bool { return value >= bound }}
}

// AtMost is met by the bound itself.
func AtMost(bound float64) Target {
	return Target{"at most " + Number(bound), func(value float64) bool { return value <= bound }}
}

// Under is missed by the bound itself.
func Under(bound float64) Target {
	return Target{"under " + Number(bound), func(value float64) bool { return value < bound }}
}

// Number keeps three significant digits, or four from a thousand up.
func Number(value float64) string {
	digits := 3
	if value >= 1000 {
		digits = 4
	}
	rounded, err := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	if err != nil || math.IsInf(value, 0) || math.IsNaN(value) {
		return fmt.Sprint(value)
	}
	return humanize.Commaf(rounded)
}

// WriteTable writes the rows in Markdown, but for those that were not measured at all.
func (f Figures) WriteTable(out io.Writer, rows []Row) {
	fmt.Fprint(out, "| Measure | Tarn | Compared with | Ratio | Target | Result |\n|---|---|---|---|---|---|\n")
	for _, row := range rows {
		value, hasValue := f.median(Key{row.Measure, row.Of})
		other, hasOther := f.median(Key{row.Measure, row.Against})
		if !hasValue && !hasOther {
			continue
		}
		var own, compared, ratio, result string
		if hasValue {
			own = Number(value)
		}
		if hasOther {
			compared = Number(other) + " (" + row.Against + ")"
		}
		if hasValue && hasOther {
			value /= other
			ratio = Number(value) + " ×"
		}
		if row.Target.met != nil && hasValue && (hasOther || row.Against == "") {
			result = "**missed**"
			if row.Target.met(value) {
				result = "met"
			}
		}
		fmt.Fprintf(out, "| %s | %s | %s | %s | %s | %s |\n", row.Measure, own, compared, ratio, row.Target.text, result)
	}
}
