// Package servicetest runs real servers on loopback, for the tests of `make test-scale`.
package servicetest

import (
	"net"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

// Require skips a test unless services were asked for.
func Require(t testing.TB) {
	t.Helper()
	if os.Getenv("TARN_SERVICES") != "1" {
		t.Skip("needs services; `make test-scale` runs it")
	}
}

// Program finds a program on PATH, and fails the test without it.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	require.NoError(t, err, "the tests on services need %s on PATH", name)
	return path
}

// FreePort is one that no connection takes while its server is stopped.
func FreePort() string {
	_, port, _ := net.SplitHostPort(tarntest.FreeAddress())
	return port
}
