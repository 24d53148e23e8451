package memory

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Meter measures this process. It is safe for concurrent use.
type Meter struct {
	statm *os.File
	// code is the mappings that hold only unchanged pages of files: the binary's and its libraries'.
	code []mapping
}

type mapping struct{ start, end uintptr }

// NewMeter needs /proc.
func NewMeter() (*Meter, error) {
	statm, err := os.Open("/proc/self/statm")
	if err != nil {
		return nil, err
	}
	smaps, _ := os.ReadFile("/proc/self/smaps") // without it, DropCode does nothing
	return &Meter{statm: statm, code: codeMappings(string(smaps))}, nil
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

// Read takes a few microseconds.
func (m *Meter) Read() Usage {
	var text [128]byte
	var size, resident, shared int64
	n, _ := m.statm.ReadAt(text[:], 0) // the file is shorter, so this always gives an error
	if _, err := fmt.Sscan(string(text[:n]), &size, &resident, &shared); err != nil {
		panic(err)
	}
	page := int64(os.Getpagesize())
	return Usage{Resident: resident * page, Code: shared * page}
}

// DropCode takes the pages of code out of the resident set. Those that are used again come back from the page cache.
func (m *Meter) DropCode() {
	for _, c := range m.code {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, c.start, c.end-c.start, unix.MADV_DONTNEED)
	}
}
