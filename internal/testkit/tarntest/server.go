package tarntest

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// WaitTimeout is how long a test waits for what must happen. Only a failure takes that long.
const WaitTimeout = 2 * time.Minute

var collectorFields = regexp.MustCompile(`"resource": {[^}]*}(, "otelcol[^:]*: "[^"]*")*`)

// Server is a data directory and three addresses, which a process has from Start until it stops.
type Server struct {
	Binary, DataDir         string
	API, OTLPHTTP, OTLPGRPC string
	// Args are the arguments of the next Start, and Env is added to the environment of every command.
	Args, Env []string
	// Token, if set, goes with the requests that the Server itself makes.
	Token string

	t       testing.TB
	home    string
	process *exec.Cmd
	exited  chan struct{}
}

// New prepares a server, whose process is killed when the test ends.
func New(t testing.TB, args ...string) *Server {
	s := &Server{Binary: Binary, API: FreeAddress(), OTLPHTTP: FreeAddress(), OTLPGRPC: FreeAddress(), Args: args, t: t, home: t.TempDir()}
	s.DataDir = filepath.Join(s.home, "data")
	t.Cleanup(func() {
		if s.process != nil {
			s.Kill()
		}
		if t.Failed() {
			log := s.Log()
			t.Logf("the end of the server's log:\n%s", collectorFields.ReplaceAllString(log[max(0, len(log)-5000):], ""))
		}
	})
	return s
}

// Start is New followed by Server.Start.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	s := New(t, args...)
	s.Start()
	return s
}

// Command prepares to run the binary in an empty home, with nothing in its environment but this server.
func (s *Server) Command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, s.Binary, args...)
	command.Dir = s.home
	command.Env = append([]string{
		"HOME=" + s.home, "TARN_DATA_DIR=" + s.DataDir, "TARN_HTTP=" + s.API, "TARN_OTLP_HTTP=" + s.OTLPHTTP, "TARN_OTLP_GRPC=" + s.OTLPGRPC,
	}, s.Env...)
	return command
}

// TryRun runs a subcommand to its end, and returns all that it printed.
func (s *Server) TryRun(stdin string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), WaitTimeout)
	defer cancel()
	command := s.Command(ctx, args...)
	command.Stdin = strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	return string(output), err
}

// Run is TryRun for a subcommand that must succeed.
func (s *Server) Run(args ...string) string {
	s.t.Helper()
	output, err := s.TryRun("", args...)
	require.NoError(s.t, err, "tarn %v: %s", args, output)
	return output
}

// Fail is TryRun for a subcommand that must fail.
func (s *Server) Fail(args ...string) string {
	s.t.Helper()
	output, err := s.TryRun("", args...)
	require.Error(s.t, err, "tarn %v: %s", args, output)
	return output
}

// Launch starts the process, and does not wait for it.
func (s *Server) Launch() {
	s.t.Helper()
	log, err := os.OpenFile(filepath.Join(s.home, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(s.t, err)
	defer log.Close()
	process, exited := s.Command(context.Background(), s.Args...), make(chan struct{})
	process.Stdout, process.Stderr = log, log
	require.NoError(s.t, process.Start())
	s.process, s.exited = process, exited
	go func() {
		_ = process.Wait() // AwaitExit reads the status
		close(exited)
	}()
}

// Start returns once the server is ready.
func (s *Server) Start() {
	s.t.Helper()
	s.Launch()
	s.AwaitReady()
}

// AwaitReady polls /readyz.
func (s *Server) AwaitReady() {
	s.t.Helper()
	s.Await("readiness", func() bool {
		reply, err := http.Get("http://" + s.API + "/readyz")
		return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
	})
}

// Await polls a condition while the process runs.
func (s *Server) Await(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.After(WaitTimeout); !holds(); {
		select {
		case <-s.exited:
			s.t.Fatalf("the server ended with %s before %s", s.process.ProcessState, what)
		case <-deadline:
			s.t.Fatalf("timed out waiting for %s", what)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// PID is the id of the running process.
func (s *Server) PID() int { return s.process.Process.Pid }

// Signal sends a signal to the running process.
func (s *Server) Signal(signal syscall.Signal) {
	s.t.Helper()
	require.NoError(s.t, s.process.Process.Signal(signal))
}

// Stop sends SIGTERM, and requires a clean exit.
func (s *Server) Stop() {
	s.t.Helper()
	s.Signal(syscall.SIGTERM)
	ended := s.AwaitExit()
	require.True(s.t, ended.Success(), "the server ended with %s", ended)
}

// AwaitExit returns how the process ended.
func (s *Server) AwaitExit() *os.ProcessState {
	s.t.Helper()
	select {
	case <-s.exited:
	case <-time.After(WaitTimeout):
		s.t.Fatal("the server did not stop")
	}
	ended := s.process.ProcessState
	s.process = nil
	return ended
}

// Kill sends SIGKILL, and fails the test if the process had ended by itself.
func (s *Server) Kill() {
	_ = s.process.Process.Kill()
	<-s.exited
	if s.process.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		s.t.Errorf("the server had ended with %s", s.process.ProcessState)
	}
	s.process = nil
}

// Log is all that the server has printed, in every run.
func (s *Server) Log() string {
	log, _ := os.ReadFile(filepath.Join(s.home, "log")) // there is none before the first start
	return string(log)
}
