// Package bytesize reads sizes in configuration, and finds how much memory the process has.
package bytesize

import (
	"fmt"
	"math"
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

// Size is a number of bytes, written as a number or with a unit, as in 512MiB or 2GB.
type Size int64

// Common sizes.
const (
	KiB Size = 1 << 10
	MiB Size = 1 << 20
	GiB Size = 1 << 30
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n > math.MaxInt64 {
		return fmt.Errorf("%q is not a size; write a number of bytes, or a size such as 512MiB or 2GB", text)
	}
	*s = Size(n)
	return nil
}

func (s Size) String() string { return humanize.IBytes(uint64(max(s, 0))) }

// MemoryVariable gives the memory to plan for, where no cgroup says it.
const MemoryVariable = "TARN_MEMORY"

// StatedMemory is the size in MemoryVariable, or zero.
func StatedMemory() (size Size, err error) {
	const least = 256 * MiB
	if text := os.Getenv(MemoryVariable); text != "" && (size.UnmarshalText([]byte(text)) != nil || size < least) {
		return 0, fmt.Errorf("%s is %q, and must be a size of at least %s, as in 2GiB", MemoryVariable, text, least)
	}
	return size, nil
}

// AvailableMemory is the stated memory, or else the cgroup's limit or the host's memory, whichever is less.
func AvailableMemory() Size {
	const unknown = 4 * GiB
	if stated, _ := StatedMemory(); stated > 0 { // main reports the error
		return stated
	}
	host, err := memlimit.FromSystem()
	if err != nil {
		return unknown
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		return Size(min(host, limit))
	}
	return Size(host)
}
