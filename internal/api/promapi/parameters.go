package promapi

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"github.com/tarnhq/tarn/internal/base/errs"
)

const maxFormBytes = 1 << 20

// parameters reads a request's query string and form. An absent one reads as zero, and err keeps the first fault.
type parameters struct {
	*http.Request
	err error
}

func parse(w http.ResponseWriter, r *http.Request) *parameters {
	p := &parameters{Request: r}
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	if err := r.ParseForm(); err != nil {
		p.err = errs.BadInput.Errorf("the parameters cannot be read: %w", err)
	}
	return p
}

func (p *parameters) refuse(name, format string, args ...any) {
	if p.err == nil {
		p.err = errs.BadInput.Errorf("invalid parameter %q: %s", name, fmt.Sprintf(format, args...))
	}
}

func (p *parameters) require(names ...string) {
	for _, name := range names {
		if p.Form.Get(name) == "" {
			p.refuse(name, "it is required")
		}
	}
}

// Prometheus's clients send these for a range with no start or no end.
const (
	beginningOfTime = "-292273086-05-16T16:47:06Z"
	endOfTime       = "292277025-08-18T07:12:54.999999999Z"
)

// farthestSeconds keeps a time well within what PromQL can count in nanoseconds.
const farthestSeconds = 9e9

func (p *parameters) time(name string) time.Time {
	text := p.Form.Get(name)
	seconds, err := strconv.ParseFloat(text, 64)
	at, layoutErr := time.Parse(time.RFC3339Nano, text)
	switch {
	case text == "":
		return time.Time{}
	case text == beginningOfTime:
		seconds = -farthestSeconds
	case text == endOfTime:
		seconds = farthestSeconds
	case layoutErr == nil:
		seconds = float64(at.UnixMilli()) / 1000
	case err != nil || math.IsNaN(seconds) || math.IsInf(seconds, 0):
		p.refuse(name, "%q is neither Unix seconds nor RFC 3339", text)
		return time.Time{}
	}
	seconds = min(max(seconds, -farthestSeconds), farthestSeconds)
	return time.UnixMilli(int64(math.Round(1000 * seconds)))
}

func (p *parameters) timeRange() (start, end time.Time) {
	start, end = p.time("start"), p.time("end")
	if !start.IsZero() && !end.IsZero() && end.Before(start) {
		p.refuse("end", "it is before start")
	}
	return start, end
}

func (p *parameters) duration(name string) time.Duration {
	text := p.Form.Get(name)
	seconds, err := strconv.ParseFloat(text, 64)
	if err == nil && seconds >= 0 && seconds < farthestSeconds {
		return time.Duration(math.Round(seconds * float64(time.Second)))
	}
	length, err := model.ParseDuration(text)
	if err != nil && text != "" {
		p.refuse(name, "%q is neither seconds nor a duration such as 1m30s", text)
	}
	return time.Duration(length)
}

// limit is the most entries that the caller wants. Zero means all.
func (p *parameters) limit(name string) int {
	text := p.Form.Get(name)
	n, err := strconv.Atoi(text)
	if text != "" && (err != nil || n < 0) {
		p.refuse(name, "%q is not a whole number from 0 up", text)
	}
	if n <= 0 {
		return math.MaxInt
	}
	return n
}
