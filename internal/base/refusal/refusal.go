// Package refusal is the errors that are the caller's to mend. Their messages are safe to show to that caller.
package refusal

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Error is a request that was understood and turned down.
type Error struct {
	// Status is the HTTP status that fits.
	Status  int
	Message string
	// RetryAfter is set if waiting helps.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

func newError(status int, format string, args []any) error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// Invalid is a request that cannot be right.
func Invalid(format string, args ...any) error { return newError(http.StatusBadRequest, format, args) }

// Unknown is a caller who has not shown who they are.
func Unknown(format string, args ...any) error {
	return newError(http.StatusUnauthorized, format, args)
}

// Forbidden is a caller who may not do this.
func Forbidden(format string, args ...any) error { return newError(http.StatusForbidden, format, args) }

// NotFound is something that does not exist, as far as the caller may know.
func NotFound(format string, args ...any) error { return newError(http.StatusNotFound, format, args) }

// Conflict is a request that the present state rules out.
func Conflict(format string, args ...any) error { return newError(http.StatusConflict, format, args) }

// Status is that of the refusal in err, or zero.
func Status(err error) int {
	if refused, found := errors.AsType[*Error](err); found {
		return refused.Status
	}
	return 0
}
