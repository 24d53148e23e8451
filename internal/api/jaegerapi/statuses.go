package jaegerapi

import (
	"net/http"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// statuses is the one place where this API gives a kind of error its status, which is also the code in the envelope.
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
