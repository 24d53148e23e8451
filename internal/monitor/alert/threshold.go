package alert

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/tarnhq/tarn/internal/base/timeparse"
	"github.com/tarnhq/tarn/internal/control/documents"
)

// Op compares a value with the threshold.
type Op string

// The operators.
const (
	Above   Op = "above"
	AtLeast Op = "at_least"
	Below   Op = "below"
	AtMost  Op = "at_most"
	Equals  Op = "equals"
	Differs Op = "differs"
	Exists  Op = "exists"
)

var opWords = map[Op]string{Above: "above", AtLeast: "at least", Below: "below", AtMost: "at most", Equals: "equal to", Differs: "other than"}

func (op Op) holds(value, threshold float64) bool {
	switch op {
	case Above:
		return value > threshold
	case AtLeast:
		return value >= threshold
	case Below:
		return value < threshold
	case AtMost:
		return value <= threshold
	case Equals:
		return value == threshold
	case Differs:
		return value != threshold
	}
	return op == Exists
}

// badness orders values, so that the worst are kept where not all can be.
func (op Op) badness(value float64) float64 {
	if op == Below || op == AtMost {
		return -value
	}
	return value
}

// Unit is what a value counts.
type Unit string

// The units. A plain number may be of anything, a share of one included.
const (
	Number      Unit = "number"
	Ratio       Unit = "ratio"
	PerSecond   Unit = "per_second"
	Nanoseconds Unit = "nanoseconds"
)

// decimal leaves out what else ParseFloat takes, such as NaN and hexadecimal.
var decimal = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

func (p *compiledRule) readThreshold() error {
	text := strings.TrimSpace(p.Threshold)
	bad := func(format string, args ...any) error { return documents.At("threshold", format, args...) }
	digits, isPercent := strings.CutSuffix(text, "%")
	digits = strings.TrimSpace(digits)
	switch {
	case p.Op == Exists && text != "":
		return bad("with the op exists there is none")
	case p.Op == Exists:
		return nil
	case text == "":
		return bad("it is missing; write one such as 10, 5%% or 500ms")
	case p.unit == Nanoseconds:
		length, err := timeparse.Parse(strings.ReplaceAll(text, " ", ""))
		p.threshold = float64(length)
		return documents.Within("threshold", err)
	case isPercent && p.Query.Expression == "" && p.unit != Ratio:
		return bad("%q is a percentage, and this measure is not a share of anything", text)
	case isPercent && !strings.ContainsAny(digits, "eE"):
		digits += "e-2" // dividing would make 7% differ from 0.07
		p.unit = Ratio
	}
	var err error
	p.threshold, err = strconv.ParseFloat(digits, 64)
	if err != nil || !decimal.MatchString(digits) {
		return bad("%q is not a number; write one such as 1500 or 0.25, with no unit or comma", text)
	}
	if p.Query.Measure == errorRate && (p.threshold < 0 || p.threshold > 1 || p.threshold == 1 && p.Op == Above) {
		return bad("an error rate is from 0 to 1; for %s per cent, write %[1]s%%", strings.TrimSuffix(text, "%"))
	}
	return nil
}

func (u Unit) format(value float64) string {
	switch u {
	case Ratio:
		return formatNumber(value*100) + "%"
	case PerSecond:
		return formatNumber(value) + "/s"
	case Nanoseconds:
		if math.Abs(value) >= float64(never) {
			return "over 10 years"
		}
		return formatDuration(time.Duration(value))
	}
	return formatNumber(value)
}

// formatNumber keeps the whole part, and four digits of a number that is small.
func formatNumber(value float64) string {
	size := math.Abs(value)
	if size >= 1000 && size < 1e15 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 4, 64)
}

func formatDuration(length time.Duration) string {
	switch {
	case length >= 48*time.Hour:
		return model.Duration(length.Round(time.Hour)).String()
	case length >= time.Minute:
		return model.Duration(length.Round(time.Second)).String()
	}
	precision := time.Duration(1)
	for length.Abs()/precision >= 1000 {
		precision *= 10
	}
	return length.Round(precision).String()
}

// summary is a sentence about a group's value.
func (p *compiledRule) summary(value float64) string {
	text := p.subject + " is " + p.unit.format(value)
	if p.Op != Exists && p.Op.holds(value, p.threshold) {
		text += ", which is " + opWords[p.Op] + " " + p.unit.format(p.threshold)
	}
	return text + "."
}
