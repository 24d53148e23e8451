package explore

import (
	"cmp"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/base/timeparse"
	"github.com/tarnhq/tarn/internal/query/executor"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// Window is a range of time.
type Window struct {
	From string `query:"from" json:"from,omitempty" doc:"The start, included: RFC 3339, Unix seconds to nanoseconds, or now-15m. By default an hour before the end"`
	To   string `query:"to" json:"to,omitempty" doc:"The end, excluded. By default now"`
}

// Period is the times that a reply covers.
type Period struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

func (p Period) micros() catalog.TimeRange {
	return catalog.TimeRange{From: p.From.UnixMicro(), To: p.To.UnixMicro() - 1}
}

// lastYear keeps every difference of two times within a time.Duration.
const lastYear = 2261

// resolve reads a window. The names of its parameters have a prefix, which may be empty.
func (w Window) resolve(prefix string) (p Period, err error) {
	now := time.Now()
	parse := func(name, text string) (time.Time, error) {
		at, err := timeparse.ParseMoment(text, now)
		if err != nil {
			return at, paramError(prefix+name, err)
		}
		if at.Year() > lastYear {
			return at, badParam(prefix+name, "%s is after the year %d", text, lastYear)
		}
		return time.UnixMicro(max(at.UnixMicro(), 0)).UTC(), nil
	}
	if p.To, err = parse("to", cmp.Or(w.To, "now")); err != nil {
		return p, err
	}
	p.From, err = parse("from", cmp.Or(w.From, p.To.Add(-time.Hour).Format(time.RFC3339Nano)))
	if err == nil && !p.From.Before(p.To) {
		err = badParam(prefix+"from", "%s is not before the end, %s", p.From.Format(time.RFC3339Nano), p.To.Format(time.RFC3339Nano))
	}
	return p, err
}

// Divide resolves a window, and gives it about a hundred buckets that are no shorter than least.
func (w Window) Divide(least time.Duration) (Period, Steps, error) {
	period, err := w.resolve("")
	if err != nil {
		return period, Steps{}, err
	}
	steps, err := period.steps("auto", time.Millisecond)
	if err == nil && steps.StepSeconds < least.Seconds() {
		steps, err = period.steps(least.String(), time.Millisecond)
	}
	return period, steps, err
}

// Steps divides a period into buckets, which start at multiples of their length.
type Steps struct {
	StepSeconds float64     `json:"step_seconds"`
	Times       []time.Time `json:"times" doc:"The start of each bucket. The first and the last may be cut short by the period"`

	buckets executor.Buckets
}

const (
	maxSteps  = 2000
	autoSteps = 120
)

var roundSteps = []time.Duration{
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour,
}

// steps reads a step, which is a multiple of unit. An empty one, or auto, gives about a hundred buckets.
func (p Period) steps(text string, unit time.Duration) (Steps, error) {
	const day = 24 * time.Hour
	least := max(unit, p.To.Sub(p.From)/autoSteps)
	step := (least + day - 1) / day * day
	at, _ := slices.BinarySearch(roundSteps, least)
	if at < len(roundSteps) {
		step = roundSteps[at]
	}
	if text != "" && text != "auto" {
		var err error
		if step, err = timeparse.Parse(text); err != nil {
			return Steps{}, paramError("step", err)
		}
		if step <= 0 || step%unit != 0 {
			return Steps{}, badParam("step", "%s is not a multiple of %s", text, unit)
		}
	}
	length := step.Microseconds()
	first := p.From.UnixMicro() / length
	count := p.micros().To/length - first + 1
	if count > maxSteps {
		return Steps{}, badParam("step", "%s makes %d buckets, and the limit is %d; use a longer one", text, count, maxSteps)
	}
	s := Steps{StepSeconds: step.Seconds(), buckets: executor.Buckets{Length: length, First: first, Count: int(count)}}
	for i := range count {
		s.Times = append(s.Times, time.UnixMicro((first+i)*length).UTC())
	}
	return s, nil
}

// seconds is how much of a bucket lies in the period.
func (s Steps) seconds(index int, p Period) float64 {
	start := s.Times[index].UnixMicro()
	return float64(min(start+s.buckets.Length, p.To.UnixMicro())-max(start, p.From.UnixMicro())) / 1e6
}
