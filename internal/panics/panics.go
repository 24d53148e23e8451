// Package panics keeps a fault in one query, or a damaged file that trips a decoder, from ending the process.
// The HTTP server does that only for a request's own goroutine.
package panics

import (
	"errors"
	"fmt"
)

// ErrInternal is for a panic that no input should cause.
var ErrInternal = errors.New("internal error")

// Contain must be deferred itself. It turns a panic into an error of some kind.
func Contain(err *error, kind error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v", kind, cause)
	}
}

// Guard is for work that gets a goroutine of its own.
func Guard(work func() error) func() error {
	return func() (err error) {
		defer Contain(&err, ErrInternal)
		return work()
	}
}
