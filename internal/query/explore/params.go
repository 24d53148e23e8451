package explore

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/timeparse"
	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// ParamError names a parameter that cannot be used. It is the detail of an error of the kind errs.BadInput.
type ParamError struct {
	Name  string
	Cause error
}

func (e *ParamError) Error() string { return e.Name + ": " + e.Cause.Error() }

func (e *ParamError) Unwrap() error { return e.Cause }

func paramError(name string, cause error) error {
	return errs.BadInput.Wrap(&ParamError{Name: name, Cause: cause})
}

func badParam(name, format string, args ...any) error {
	return paramError(name, fmt.Errorf(format, args...))
}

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

// Selection is the rows of a window that pass a filter.
type Selection struct {
	Window
	Filter string `query:"filter" json:"filter,omitempty" doc:"As in: service=checkout duration>500ms \"connection refused\""`
}

func (s Selection) scan(table *schema.Table) (plan.Scan, Period, error) {
	period, err := s.resolve("")
	if err != nil {
		return plan.Scan{}, period, err
	}
	where, err := compile(table, "filter", s.Filter)
	return plan.Scan{Table: table, Times: period.micros(), Where: where}, period, err
}

// compile reads the filter that a parameter holds.
func compile(table *schema.Table, name, text string) (plan.Condition, error) {
	where, err := plan.Compile(table, text)
	if err != nil {
		return nil, paramError(name, err)
	}
	return where, nil
}

// parseKey reads the key that a parameter names.
func parseKey(table *schema.Table, name, text string) (plan.Value, error) {
	key, err := filter.ParseKey(text)
	if err != nil {
		return nil, paramError(name, err)
	}
	return plan.Resolve(table, key), nil
}

// OfSignal is a selection of spans or of logs.
type OfSignal struct {
	Signal string `query:"signal" json:"signal,omitempty" enum:"spans,traces,logs" doc:"By default spans, for which traces is another name"`
	Selection
}

func (s OfSignal) scan() (plan.Scan, Period, error) {
	switch s.Signal {
	case "", "spans", "traces":
		return s.Selection.scan(schema.Spans.Table)
	case "logs":
		return s.Selection.scan(schema.Logs.Table)
	}
	return plan.Scan{}, Period{}, badParam("signal", "%q is neither spans nor logs", s.Signal)
}

// bounded gives a count its default, and refuses one past its limit.
func bounded(name string, n, byDefault, most int) (int, error) {
	if n < 0 || n > most {
		return 0, badParam(name, "%d is not from 1 to %d", n, most)
	}
	return cmp.Or(n, byDefault), nil
}

// Steps divides a period into buckets, which start at multiples of their length.
type Steps struct {
	StepSeconds float64     `json:"step_seconds"`
	Times       []time.Time `json:"times" doc:"The start of each bucket. The first and the last may be cut short by the period"`

	first, length int64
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
	if at, _ := slices.BinarySearch(roundSteps, least); at < len(roundSteps) {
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
	s := Steps{StepSeconds: step.Seconds(), length: step.Microseconds()}
	s.first = p.From.UnixMicro() / s.length
	count := p.micros().To/s.length - s.first + 1
	if count > maxSteps {
		return s, badParam("step", "%s makes %d buckets, and the limit is %d; use a longer one", text, count, maxSteps)
	}
	for i := range count {
		s.Times = append(s.Times, time.UnixMicro((s.first+i)*s.length).UTC())
	}
	return s, nil
}

// indexSQL is the bucket of a row's time.
func (s Steps) indexSQL() string { return fmt.Sprintf("epoch_us(time) // %d - %d", s.length, s.first) }

// seconds is how much of a bucket lies in the period.
func (s Steps) seconds(index int, p Period) float64 {
	start := s.Times[index].UnixMicro()
	return float64(min(start+s.length, p.To.UnixMicro())-max(start, p.From.UnixMicro())) / 1e6
}
