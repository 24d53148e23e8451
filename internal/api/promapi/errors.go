package promapi

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/metrics"
)

// errorStatus is how Prometheus's API reports one kind of error.
type errorStatus struct {
	code      int
	errorType string
}

// cannotExecute is Prometheus's reply to a query that is well formed and cannot be evaluated.
var cannotExecute = errorStatus{http.StatusUnprocessableEntity, "execution"}

// statuses is the one place where a kind of error gets its status. It uses only the error types that Prometheus has.
var statuses = map[errs.Kind]errorStatus{
	errs.Internal:        {http.StatusInternalServerError, "internal"},
	errs.BadInput:        {http.StatusBadRequest, "bad_data"},
	errs.Unauthenticated: {http.StatusUnauthorized, "bad_data"},
	errs.Forbidden:       {http.StatusForbidden, "bad_data"},
	errs.NotFound:        {http.StatusNotFound, "not_found"},
	errs.Conflict:        {http.StatusConflict, "execution"},
	errs.TooLarge:        cannotExecute,
	errs.Throttled:       {http.StatusTooManyRequests, "unavailable"},
	errs.TryAgain:        {http.StatusServiceUnavailable, "unavailable"},
	errs.Damaged:         {http.StatusInternalServerError, "internal"},
	errs.TimedOut:        {http.StatusServiceUnavailable, "timeout"},
	errs.Canceled:        {errs.StatusClientLeft, "canceled"},
}

func statusOf(err error) errorStatus {
	// Prometheus has two replies to bad input, and this is the second.
	if _, inEvaluation := errors.AsType[*metrics.EvaluationError](err); inEvaluation {
		return cannotExecute
	}
	return statuses[errs.KindOf(err)]
}

// failure is the reply to a request that had this long to run. It logs what an operator must know of.
func (a *API) failure(err error, timeout time.Duration) (int, envelope) {
	message := err.Error()
	kind := errs.KindOf(err)
	switch {
	case kind == errs.TimedOut:
		message = fmt.Sprintf("the query timed out after %s (%v)", timeout, err)
	case kind != errs.Canceled && !kind.IsCallers():
		a.Logger.Error("A Prometheus request failed.", zap.Error(err))
	}
	status := statusOf(err)
	return status.code, envelope{Status: "error", ErrorType: status.errorType, Error: message}
}
