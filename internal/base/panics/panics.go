// Package panics keeps a fault in one query, or a damaged file that trips a decoder, from ending the process.
// The HTTP server does that only for a request's own goroutine.
package panics

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
)

// ErrInternal is for a panic that no input should cause.
var ErrInternal = errors.New("internal error")

// Contain must be deferred itself. It turns a panic into an error of some kind.
func Contain(err *error, kind error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v, at %s", kind, cause, origin())
	}
}

// origin is the line that panicked, which is all that a report of the error will have to go on.
func origin() string {
	const ownFrames = 2
	for depth := ownFrames; ; depth++ {
		pc, file, line, found := runtime.Caller(depth)
		if !found || !strings.HasPrefix(runtime.FuncForPC(pc).Name(), "runtime.") {
			return fmt.Sprintf("%s:%d", filepath.Base(file), line)
		}
	}
}

// Guard is for work that gets a goroutine of its own.
func Guard(work func() error) func() error {
	return func() (err error) {
		defer Contain(&err, ErrInternal)
		return work()
	}
}
