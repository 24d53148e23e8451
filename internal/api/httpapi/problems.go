package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/explore"
	"github.com/tarnhq/tarn/internal/query/filter"
)

// statuses is the one place where the API gives a kind of error its status.
var statuses = map[errs.Kind]int{
	errs.Internal:        http.StatusInternalServerError,
	errs.BadInput:        http.StatusBadRequest,
	errs.Unauthenticated: http.StatusUnauthorized,
	errs.Forbidden:       http.StatusForbidden,
	errs.NotFound:        http.StatusNotFound,
	errs.Conflict:        http.StatusConflict,
	errs.TooLarge:        http.StatusUnprocessableEntity,
	errs.Throttled:       http.StatusTooManyRequests,
	errs.TryAgain:        http.StatusServiceUnavailable,
	errs.Damaged:         http.StatusInternalServerError,
	errs.TimedOut:        http.StatusGatewayTimeout,
	errs.Canceled:        errs.StatusClientLeft,
}

// problem is a reply as in RFC 9457. It is a type of Tarn's own so that rewordValidation can tell it from those that Huma makes.
type problem struct {
	huma.ErrorModel
	header http.Header
}

// GetHeaders implements huma.HeadersError.
func (p *problem) GetHeaders() http.Header { return p.header }

func newProblem(status int, detail string) *problem {
	return &problem{ErrorModel: huma.ErrorModel{Status: status, Title: http.StatusText(status), Detail: detail}}
}

// problemFor turns an error into the reply for its kind.
func (s *server) problemFor(err error) *problem {
	p := newProblem(statuses[errs.KindOf(err)], s.explain(err))
	if wait := errs.RetryAfter(err); wait > 0 {
		p.header = http.Header{"Retry-After": {strconv.Itoa(int(wait.Seconds()) + 1)}}
	}
	if param, isParam := errors.AsType[*explore.ParamError](err); isParam {
		detail := &huma.ErrorDetail{Location: "query." + param.Name, Message: param.Cause.Error()}
		if mistake, inFilter := errors.AsType[*filter.Error](err); inFilter {
			detail.Value = mistake
		}
		p.Errors = []*huma.ErrorDetail{detail}
	}
	return p
}

// explain words an error for the caller, and logs it if the operator should know. Call it once for each failure.
func (s *server) explain(err error) string {
	s.logFault(err)
	if errs.KindOf(err) == errs.TimedOut {
		return fmt.Sprintf("the query was stopped at its deadline of %s (%v). Narrow its time range, or raise the query extension's timeout", s.Timeout, err)
	}
	return err.Error()
}

// logFault logs an error that neither the caller nor waiting can cure.
func (s *server) logFault(err error) {
	if kind := errs.KindOf(err); kind == errs.Internal || kind == errs.Damaged {
		s.Logger.Error("A request failed.", zap.Error(err))
	}
}

// write sends the problem from a handler that is not Huma's.
func (p *problem) write(w http.ResponseWriter) {
	for name, values := range p.header {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // it fails only if the client has left
}

// writeProblem refuses a request for a reason of HTTP's own, such as its method, that no package has returned as an error.
func writeProblem(w http.ResponseWriter, status int, detail string) {
	newProblem(status, detail).write(w)
}
