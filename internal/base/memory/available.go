// Package memory finds how much memory the process has, and paces the garbage collector.
package memory

import (
	"fmt"
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/tarnhq/tarn/internal/base/bytesize"
)

// Variable gives the memory to plan for, where no cgroup says it.
const Variable = "TARN_MEMORY"

// Stated is the size in Variable, or zero.
func Stated() (size bytesize.Size, err error) {
	const least = 256 * bytesize.MiB
	if text := os.Getenv(Variable); text != "" && (size.UnmarshalText([]byte(text)) != nil || size < least) {
		return 0, fmt.Errorf("%s is %q, and must be a size of at least %s, as in 2GiB", Variable, text, least)
	}
	return size, nil
}

// Available is the stated memory, or else the cgroup's limit or the host's memory, whichever is less.
func Available() bytesize.Size {
	const unknown = 4 * bytesize.GiB
	if stated, _ := Stated(); stated > 0 { // main reports the error
		return stated
	}
	host, err := memlimit.FromSystem()
	if err != nil {
		return unknown
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		return bytesize.Size(min(host, limit))
	}
	return bytesize.Size(host)
}
