// Package longrun keeps the tests that take minutes out of CI. `make test-long` runs them.
package longrun

import (
	"os"
	"testing"
)

// Require skips a test unless long runs were asked for.
func Require(t testing.TB) {
	t.Helper()
	if os.Getenv("TARN_LONG") == "" {
		t.Skip("it takes long; `make test-long` runs it")
	}
}
