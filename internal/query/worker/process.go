package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/duckdb"
)

// process is the server's end of a worker process. One goroutine at a time may call it, and any may kill it.
type process struct {
	command     *exec.Cmd
	requests    *gob.Encoder
	replies     *gob.Decoder
	memoryBytes int64
	stderr      firstBytes
	// cause is why it has ended or is about to. The first one counts.
	cause atomic.Pointer[error]
	// exited is closed once its memory and its spill files are gone.
	exited chan struct{}
}

func startProcess(memoryBytes int64, spillDirectory string) (*process, error) {
	path, err := executable()
	if err != nil {
		return nil, err
	}
	theirRequests, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirRequests.Close()
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	defer theirReplies.Close()
	p := &process{requests: gob.NewEncoder(requests), replies: gob.NewDecoder(replies), memoryBytes: memoryBytes, exited: make(chan struct{})}
	p.command = &exec.Cmd{
		Path: path, Args: []string{processName}, Env: environment(), Stderr: &p.stderr, ExtraFiles: []*os.File{theirRequests, theirReplies},
		// In a group of its own, it is out of reach of Ctrl-C even before it can ignore that.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if err := p.command.Start(); err != nil {
		return nil, errors.Join(err, requests.Close(), replies.Close())
	}
	go func() {
		_ = p.command.Wait() // explainExit reads the status
		cause := p.explainExit()
		p.cause.CompareAndSwap(nil, &cause)
		_ = requests.Close()
		_ = replies.Close()
		_ = os.RemoveAll(spillDirectory) // or else the next start does
		close(p.exited)
	}()
	return p, nil
}

// environment has nothing of the server's but where its libraries are.
func environment() []string {
	variables := []string{
		"GOMAXPROCS=2",       // one for requests, and one for the memory watch
		"MALLOC_ARENA_MAX=2", // each arena takes 64 MiB of address space, which counts under ulimit -v
	}
	for _, name := range []string{"LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"} {
		if value, found := os.LookupEnv(name); found {
			variables = append(variables, name+"="+value)
		}
	}
	return variables
}

// call sends a request and returns its reply, after writing any rows to out. If ctx ends meanwhile, the process is killed.
func (p *process) call(ctx context.Context, r request, out io.Writer) (reply, error) {
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	if !p.isAlive() { // its pipe may still hold rows of the last call
		return reply{}, p.lost()
	}
	stop := context.AfterFunc(ctx, func() { p.kill(ctx.Err()) })
	defer func() {
		if !stop() {
			p.kill(ctx.Err()) // that may not have run yet, and must not meet the next query
		}
	}()
	if p.requests.Encode(r) != nil {
		return reply{}, p.lost()
	}
	for {
		var got reply
		if p.replies.Decode(&got) != nil {
			return reply{}, p.lost()
		}
		if len(got.Output) == 0 {
			return got, got.Error.err()
		}
		if _, err := out.Write(got.Output); err != nil {
			p.kill(err) // it is still sending
			return reply{}, err
		}
	}
}

// lost returns why the pipes have broken.
func (p *process) lost() error {
	<-p.exited
	return *p.cause.Load()
}

// kill does not wait. Calls then fail with the cause.
func (p *process) kill(cause error) {
	p.cause.CompareAndSwap(nil, &cause)
	_ = p.command.Process.Kill() // it may have ended already
}

func (p *process) isAlive() bool { return p.cause.Load() == nil }

// allocationFailure matches the last words of Go, C++ and the loader when the system refuses memory or a thread.
var allocationFailure = regexp.MustCompile(`(?i)out of memory|cannot allocate|bad_alloc|failed to (reserve|map)|pthread_create failed`)

// explainExit is for a process that the server did not kill.
func (p *process) explainExit() error {
	state := p.command.ProcessState
	if state == nil {
		return errs.Internal.Errorf("the process that ran the query was lost")
	}
	limit := bytesize.Size(p.memoryBytes)
	status, _ := state.Sys().(syscall.WaitStatus)
	switch {
	case state.ExitCode() == exitOverLimit:
		return duckdb.OutOfMemory(fmt.Sprintf("its process reached its limit of %s", limit))
	case status.Signaled() && status.Signal() == syscall.SIGKILL:
		return duckdb.OutOfMemory(fmt.Sprintf("its process was killed, as the kernel does when memory runs out, below its limit of %s", limit))
	case allocationFailure.Match(p.stderr.held):
		return duckdb.OutOfMemory(fmt.Sprintf("the system refused its process more, below its limit of %s", limit))
	default:
		firstLine, _, _ := strings.Cut(string(p.stderr.held), "\n")
		return duckdb.Crash(strings.TrimSpace(fmt.Sprintf("the process that ran the query crashed (%s). %s", state, firstLine)))
	}
}

// firstBytes keeps the start of a crash report, which has its cause.
type firstBytes struct{ held []byte }

func (f *firstBytes) Write(data []byte) (int, error) {
	const most = 512
	f.held = append(f.held, data[:min(len(data), most-len(f.held))]...)
	return len(data), nil
}
