package jaegerapi

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/explore"
)

// latest is within the years that the explorer takes.
var latest = time.Date(2261, 1, 1, 0, 0, 0, 0, time.UTC)

func badParam(name, format string, args ...any) error {
	return errs.BadInput.Wrap(&explore.ParamError{Name: name, Cause: fmt.Errorf(format, args...)})
}

// parseQuery fills the request's Form. A pair that is skipped would silently widen a search.
func parseQuery(r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return badParam("the query string", "%w", err)
	}
	for name, values := range r.Form {
		for _, value := range values {
			if !utf8.ValidString(value) {
				return badParam(name, "it is not valid UTF-8")
			}
		}
	}
	return nil
}

// renamed blames the caller's own parameter for what the explorer refused.
func renamed(err error, names map[string]string) error {
	param, isParam := errors.AsType[*explore.ParamError](err)
	if isParam && names[param.Name] != "" {
		return badParam(names[param.Name], "%w", param.Cause)
	}
	return err
}

// units reads a count of some unit, which as a Unix time is no later than latest.
func units(query url.Values, name string, unit time.Duration, byDefault time.Duration) (time.Duration, error) {
	text := query.Get(name)
	if text == "" {
		return byDefault, nil
	}
	most := latest.UnixNano() / int64(unit)
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || n > most {
		return 0, badParam(name, "%q is not a whole number from 0 to %d, in units of %s", text, most, unit)
	}
	return time.Duration(n) * unit, nil
}

func unixTime(query url.Values, name string, unit time.Duration, byDefault time.Time) (time.Time, error) {
	sinceEpoch, err := units(query, name, unit, time.Duration(byDefault.UnixNano()))
	return time.Unix(0, int64(sinceEpoch)), err
}

// window includes its end, as Jaeger's ranges do.
func window(start, end time.Time) explore.Window {
	return explore.Window{From: start.UTC().Format(time.RFC3339Nano), To: end.Add(time.Microsecond).UTC().Format(time.RFC3339Nano)}
}
