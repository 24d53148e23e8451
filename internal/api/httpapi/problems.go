package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/explore"
	"github.com/tarnhq/tarn/internal/query/filter"
)

// Huma offers only this global for its own errors. It answers a bad parameter with 422 and
// "validation failed"; Tarn answers with 400, and names the parameter in the detail.
func init() {
	standard := huma.NewError
	huma.NewErrorWithContext = func(_ huma.Context, status int, message string, causes ...error) huma.StatusError {
		if status == http.StatusUnprocessableEntity {
			status = http.StatusBadRequest
		}
		var details []string
		for _, cause := range causes {
			if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
				details = append(details, detail.Location+": "+detail.Message)
				detail.Value = nil // it can be the whole body
			}
		}
		if len(details) > 0 {
			message = strings.Join(details, "; ")
		}
		return standard(status, message, causes...)
	}
}

// statusClientLeft is the conventional status for a reply that nobody reads.
const statusClientLeft = 499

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
	errs.Canceled:        statusClientLeft,
}

// problem turns an error into an RFC 9457 problem with the status that fits its cause.
func (s *server) problem(err error) error {
	status, detail := http.StatusInternalServerError, err.Error()
	refused, isRefusal := errors.AsType[*errs.Error](err)
	switch param, isParam := errors.AsType[*explore.ParamError](err); {
	case isParam:
		where := &huma.ErrorDetail{Location: "query." + param.Name, Message: param.Cause.Error()}
		if mistake, inFilter := errors.AsType[*filter.Error](err); inFilter {
			where.Value = mistake
		}
		return huma.NewError(http.StatusBadRequest, detail, where)
	case isRefusal && refused.RetryAfter > 0:
		return huma.ErrorWithHeaders(huma.NewError(statuses[refused.Kind], detail), http.Header{"Retry-After": {strconv.Itoa(int(refused.RetryAfter.Seconds()) + 1)}})
	case isRefusal:
		status = statuses[refused.Kind]
	case errors.Is(err, backend.ErrNoMaintenance):
		status = http.StatusConflict
	case errors.Is(err, context.DeadlineExceeded):
		status = http.StatusGatewayTimeout
		detail = fmt.Sprintf("the query was stopped at its deadline of %s (%v). Narrow its time range, or raise the query extension's timeout", s.Timeout, err)
	case errors.Is(err, context.Canceled):
		status = statusClientLeft
	default:
		s.Logger.Error("A request failed.", zap.Error(err))
	}
	return huma.NewError(status, detail)
}

func writeProblem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(huma.NewError(status, detail)) // it fails only if the client has left
}

// writeError is problem for a handler that is not Huma's.
func (s *server) writeError(w http.ResponseWriter, err error) {
	problem, _ := errors.AsType[huma.StatusError](s.problem(err)) // problem returns nothing else
	writeProblem(w, problem.GetStatus(), problem.Error())
}
