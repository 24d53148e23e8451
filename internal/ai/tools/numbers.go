package tools

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/timeparse"
	"github.com/tarnhq/tarn/internal/query/explore"
)

const (
	// trendPoints are enough to see when something changed.
	trendPoints = 12
	maxPoints   = 60
)

// figure is a measurement, written without the digits that tell a model nothing.
type figure float64

// MarshalJSON keeps the whole part, and at least five digits. What JSON has no number for becomes a string.
func (f figure) MarshalJSON() ([]byte, error) {
	switch n := float64(f); {
	case math.IsNaN(n) || math.IsInf(n, 0):
		return strconv.AppendQuote(nil, strconv.FormatFloat(n, 'g', -1, 64)), nil
	case math.Abs(n) >= 10_000 && math.Abs(n) < 1e21:
		return strconv.AppendFloat(nil, n, 'f', 0, 64), nil
	default:
		return strconv.AppendFloat(nil, n, 'g', 5, 64), nil
	}
}

func millis[N int64 | float64](nanos N) figure { return figure(nanos) / 1e6 }

func resolveWindow(w explore.Window) (p explore.Period, err error) {
	now := time.Now()
	if p.To, err = timeparse.ParseMoment(cmp.Or(w.To, "now"), now); err != nil {
		return p, errs.BadInput.Errorf("to: %v", err)
	}
	p.From = p.To.Add(-time.Hour)
	if w.From != "" {
		p.From, err = timeparse.ParseMoment(w.From, now)
	}
	switch {
	case err != nil:
		return p, errs.BadInput.Errorf("from: %v", err)
	case !p.From.Before(p.To):
		return p, errs.BadInput.Errorf("from: it must be before to")
	case p.From.Year() < 1900 || p.To.Year() > 2190:
		return p, errs.BadInput.Errorf("from and to must be in the years 1900 to 2190")
	}
	return p, nil
}

const day = 24 * time.Hour

var trendSteps = []time.Duration{
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day,
}

// chooseStep reads a step. An empty one, or auto, gives a short trend.
func chooseStep(w explore.Window, text string) (time.Duration, error) {
	p, err := resolveWindow(w)
	if err != nil {
		return 0, err
	}
	length := p.To.Sub(p.From)
	if text == "" || text == "auto" {
		if at, _ := slices.BinarySearch(trendSteps, length/trendPoints); at < len(trendSteps) {
			return trendSteps[at], nil
		}
		return (length/trendPoints/day + 1) * day, nil
	}
	step, err := timeparse.Parse(text)
	switch {
	case err != nil:
		return 0, errs.BadInput.Errorf("step: %v", err)
	case step <= 0 || length/step > maxPoints:
		least := (length/maxPoints + time.Second - 1).Truncate(time.Second)
		return 0, errs.BadInput.Errorf("step: a series has at most %d points; use at least %s, or auto, or a shorter range", maxPoints, model.Duration(least))
	}
	return step, nil
}
