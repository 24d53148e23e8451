package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// smallDisk mounts a file system of 48 MiB. That needs a mount namespace, so the test runs
// itself again inside one, and there alone does this return a directory.
func smallDisk(t *testing.T) (directory string) {
	const inside = "TARN_TEST_IN_NAMESPACE"
	if os.Getenv(inside) != "" {
		directory = t.TempDir()
		require.NoError(t, syscall.Mount("tmpfs", directory, "tmpfs", 0, "size=48m"))
		t.Cleanup(func() { require.NoError(t, syscall.Unmount(directory, syscall.MNT_DETACH)) })
		return directory
	}
	self := exec.Command(must(os.Executable()), "-test.run", "^"+t.Name()+"$")
	self.Env = append(os.Environ(), inside+"=1", tarntest.BinaryVariable+"="+tarntest.Binary)
	self.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := self.CombinedOutput()
	if self.ProcessState == nil && os.Getenv("CI") == "" {
		t.Skipf("needs a user namespace: %v", err)
	}
	require.NoError(t, err, "%s", output)
	return ""
}

func TestDiskThatReallyFills(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t)
	if disk == "" {
		return
	}
	for _, floor := range []string{"12MiB", "0"} {
		settings := []string{"exporters.ducklake.flush_interval=20ms", ".retention.grace=0s", ".retention.min_free_bytes=" + floor}
		s, recent, sent := tarntest.New(t, set(settings...)...), 0, 0
		s.DataDir = filepath.Join(disk, "data")
		s.Start()
		send := func() error {
			request, old := telemetrytest.NamedLogs("recent", 1, time.Now()), telemetrytest.NamedLogs("old", 200, time.Now().AddDate(0, 0, -9))
			for _, record := range old.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
				noise := make([]byte, 1000)
				_, _ = rand.Read(noise)
				record.Body().SetEmptyBytes().FromRaw(noise)
			}
			old.Logs.ResourceLogs().MoveAndAppendTo(request.Logs.ResourceLogs())
			err := s.TrySend(request)
			sent++
			if err == nil {
				recent++
			}
			return err
		}
		var refusal error
		for ; refusal == nil; refusal = send() {
			require.Less(t, sent, 1000)
			time.Sleep(10 * time.Millisecond)
		}
		require.ErrorContains(t, refusal, fmt.Sprint("status ", http.StatusServiceUnavailable))
		require.ErrorContains(t, refusal, "min_free_bytes")

		if floor == "0" {
			s.Run("maintain", "flush") // a stop that cannot flush says so by its exit status
		}

		// Something else takes the last byte, also while Tarn is down.
		filler := filepath.Join(disk, "filler")
		require.ErrorIs(t, os.WriteFile(filler, make([]byte, 48<<20), 0o600), syscall.ENOSPC)
		require.Equal(t, "[[true]]", s.SQL("SELECT count(body) > 1000 FROM logs"), "queries still work")
		if floor == "0" {
			s.Stop() // which removes SQLite's journal, so that the next start must find room for one
		} else {
			s.Kill()
		}
		_ = os.WriteFile(filler+"2", make([]byte, 48<<20), 0o600)

		// At the floor, the new age waits a thirtieth of the time to the cycle.
		s.Args = set(append(settings, ".retention.max_age=5d", ".cycle_interval=1m")...)
		s.Start()
		s.Await("room", func() bool { return send() == nil })
		s.Await("a cycle", func() bool { _, err := s.TryRun("", "maintain"); return err == nil })
		require.Equal(t, fmt.Sprintf(`[["recent",%d]]`, recent), s.SQL("SELECT service, count(*) FROM logs GROUP BY ALL"))
		s.Run("verify")
		s.Stop()
		for _, path := range must(filepath.Glob(filepath.Join(disk, "*"))) {
			require.NoError(t, os.RemoveAll(path))
		}
	}
}
