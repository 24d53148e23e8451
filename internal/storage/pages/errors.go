package pages

import (
	"errors"

	"github.com/tarnhq/tarn/internal/base/errs"
)

var errMalformed = errors.New("it is malformed")

// sourceError is a failure to get bytes, such as an outage of the bucket. It says nothing about the file.
type sourceError struct{ cause error }

func (e sourceError) Error() string { return e.cause.Error() }
func (e sourceError) Unwrap() error { return e.cause }

// classify is deferred by each exported function that reads. A failure of the source keeps its own kind,
// and any other comes from the bytes, and so is damage.
func classify(err *error) {
	if *err == nil {
		return
	}
	if _, fromSource := errors.AsType[sourceError](*err); !fromSource {
		*err = errs.Damaged.Wrap(*err)
	}
}
