// Package errs gives an error a kind. The code that meets a failure says what kind it is, and each protocol
// turns kinds into its own statuses in one table, so no protocol has to know another package's errors.
package errs

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Kind says whose fault an error is, and what would help.
type Kind uint8

// The kinds. A new one needs a row in each protocol's table, and their tests say so.
const (
	// Internal is a fault of Tarn's own. An error that was given no kind has this one.
	Internal Kind = iota
	// BadInput is a request that cannot be right.
	BadInput
	// Unauthenticated is a caller who has not shown who they are.
	Unauthenticated
	// Forbidden is a caller who may not do this.
	Forbidden
	// NotFound is something that does not exist, as far as the caller may know.
	NotFound
	// Conflict is a request that the present state rules out.
	Conflict
	// TooLarge is a request, or its answer, past a limit. The same request would fail again.
	TooLarge
	// Throttled is a caller who asks too much for now. The same request can succeed later.
	Throttled
	// TryAgain is an outage of something that Tarn needs, such as the bucket or the catalog.
	TryAgain
	// Damaged is stored data that fails its checks. It needs a repair.
	Damaged
	// TimedOut is work that reached its deadline.
	TimedOut
	// Canceled is work whose caller left.
	Canceled
)

var names = [...]string{
	Internal: "internal", BadInput: "bad input", Unauthenticated: "unauthenticated", Forbidden: "forbidden",
	NotFound: "not found", Conflict: "conflict", TooLarge: "too large", Throttled: "throttled",
	TryAgain: "try again", Damaged: "damaged", TimedOut: "timed out", Canceled: "canceled",
}

func (k Kind) String() string { return names[k] }

// Kinds lists every kind.
func Kinds() []Kind {
	kinds := make([]Kind, len(names))
	for i := range kinds {
		kinds[i] = Kind(i)
	}
	return kinds
}

// IsCallers reports that the request is at fault, and not Tarn or what it runs on.
// The message of such an error is safe to show to that caller.
func (k Kind) IsCallers() bool {
	switch k {
	case BadInput, Unauthenticated, Forbidden, NotFound, Conflict, TooLarge, Throttled:
		return true
	default:
		return false
	}
}

// MayPass reports that the work was cut short, which says nothing about the request or about what is stored.
func (k Kind) MayPass() bool { return k == TryAgain || k == TimedOut || k == Canceled }

// Error is an error with a kind. It adds nothing to the message of its cause.
type Error struct {
	Kind  Kind
	Cause error
	// RetryAfter is how long to wait, if that is known.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Cause.Error() }
func (e *Error) Unwrap() error { return e.Cause }

// Errorf is fmt.Errorf for an error of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, Cause: fmt.Errorf(format, args...)}
}

// Wrap gives an error this kind, in place of any that it had. It returns nil for nil.
func (k Kind) Wrap(cause error) error {
	if cause == nil {
		return nil
	}
	return &Error{Kind: k, Cause: cause}
}

// KindOf is the outermost kind in err. A context's errors have a kind without being given one.
func KindOf(err error) Kind {
	if kinded, found := errors.AsType[*Error](err); found {
		return kinded.Kind
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return TimedOut
	case errors.Is(err, context.Canceled):
		return Canceled
	default:
		return Internal
	}
}

// RetryAfter is how long err asks its caller to wait, or zero.
func RetryAfter(err error) time.Duration {
	if kinded, found := errors.AsType[*Error](err); found {
		return kinded.RetryAfter
	}
	return 0
}

// StatusClientLeft is the conventional HTTP status for Canceled, a reply that nobody reads.
const StatusClientLeft = 499
