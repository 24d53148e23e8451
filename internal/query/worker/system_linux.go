package worker

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// executable names the binary that is running, even after an upgrade has replaced or removed its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// introduceToKernel names the process for top, and makes it the first to be killed when the machine runs out of memory.
// A worker can do without either.
func introduceToKernel() {
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0)
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
}

// residentMeter measures this process. It is safe for concurrent use.
type residentMeter struct {
	statm *os.File
	// code is the mappings that hold only unchanged pages of files: the binary's and its libraries'.
	code []mapping
}

type mapping struct{ start, end uintptr }

func newResidentMeter() *residentMeter {
	statm, err := os.Open("/proc/self/statm")
	if err != nil {
		panic(err) // no SQL may run without a bound
	}
	smaps, _ := os.ReadFile("/proc/self/smaps") // without it, dropCode does nothing
	return &residentMeter{statm: statm, code: codeMappings(string(smaps))}
}

func codeMappings(smaps string) (code []mapping) {
	var current mapping
	isReadOnlyFile := false
	for line := range strings.Lines(smaps) {
		fields := strings.Fields(line)
		switch {
		case len(fields) >= 5 && !strings.HasSuffix(fields[0], ":"): // addresses, permissions, offset, device, inode
			_, err := fmt.Sscanf(fields[0], "%x-%x", &current.start, &current.end)
			isReadOnlyFile = err == nil && strings.HasPrefix(fields[1], "r-") && fields[4] != "0"
		// The loader writes to some mappings before it makes them read-only, and those pages are in no file.
		case strings.HasPrefix(line, "Anonymous:") && fields[1] != "0", strings.HasPrefix(line, "Swap:") && fields[1] != "0":
			isReadOnlyFile = false
		case strings.HasPrefix(line, "VmFlags:") && isReadOnlyFile: // a mapping's last line
			code = append(code, current)
		}
	}
	return code
}

func (m *residentMeter) read() usage {
	var text [128]byte
	var size, resident, shared int64
	n, _ := m.statm.ReadAt(text[:], 0) // the file is shorter, so this always gives an error
	if _, err := fmt.Sscan(string(text[:n]), &size, &resident, &shared); err != nil {
		panic(err)
	}
	page := int64(os.Getpagesize())
	return usage{Resident: resident * page, Code: shared * page}
}

// dropCode takes the pages of code out of the resident set. Those that are used again come back from the page cache.
func (m *residentMeter) dropCode() {
	for _, c := range m.code {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, c.start, c.end-c.start, unix.MADV_DONTNEED)
	}
}
