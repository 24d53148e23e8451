// Package tarntest runs the built binary for tests.
package tarntest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/tarnhq/tarn/internal/testkit/shareddata"
)

// Binary is the path of tarn, installed outside the checkout with no file beside it. Main sets it.
var Binary string

// BinaryVariable can name a binary to test, in place of one built from the checkout.
const BinaryVariable = "TARN_TEST_BINARY"

// Main installs the binary, runs the package's tests, and exits.
func Main(m *testing.M) {
	directory, err := os.MkdirTemp("", "tarn-binary")
	if err != nil {
		panic(err)
	}
	Binary = filepath.Join(directory, "tarn")
	install := exec.Command("go", "install", "./distribution/tarn")
	if built := os.Getenv(BinaryVariable); built != "" {
		install = exec.Command("cp", built, Binary)
	}
	install.Dir = shareddata.ProjectRoot()
	install.Env = append(os.Environ(), "GOBIN="+directory, "CGO_ENABLED=1")
	status := 1
	if output, err := install.CombinedOutput(); err != nil {
		fmt.Printf("installing tarn: %v\n%s", err, output)
	} else {
		status = m.Run()
	}
	_ = os.RemoveAll(directory)
	os.Exit(status)
}

var portsTaken atomic.Int64

// FreeAddress is a loopback address that nothing listens on. Its port lies below those that the
// kernel hands out, so no other connection takes it while a server restarts.
func FreeAddress() string {
	const first, count = 20_000, 12_000
	for {
		address := fmt.Sprint("127.0.0.1:", first+(int64(os.Getpid())*1009+portsTaken.Add(1))%count)
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
}
