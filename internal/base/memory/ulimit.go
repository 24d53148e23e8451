package memory

/*
#include <stdlib.h>
#include <sys/resource.h>
#ifdef __GLIBC__
#include <malloc.h>
// glibc reserves 64 MiB of addresses for each thread that allocates, up to eight a processor.
// This runs before Go starts the first of them.
__attribute__((constructor)) static void share_one_arena(void) {
	struct rlimit addresses;
	if (getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur < (rlim_t)64 << 30) {
		mallopt(M_ARENA_MAX, 1);
	}
}
#endif
*/
import "C"

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"sync"
	"syscall"

	"github.com/tarnhq/tarn/internal/base/bytesize"
)

// addressLimit is `ulimit -v` or `ulimit -d`. Both count what a process has mapped, resident or not, and Go
// cannot survive reaching either. Each process has its own, so the workers take nothing from the server's.
type addressLimit struct {
	name string
	size bytesize.Size
	// reserved is what is mapped before any work is done: the program, Go's tables and the threads' stacks.
	reserved bytesize.Size
}

// addressLimits are those that are set. It is called early, while the heap is still small.
var addressLimits = sync.OnceValue(func() (limits []addressLimit) {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return nil // only Linux enforces them
	}
	var mapped, data, other bytesize.Size
	_, err = fmt.Sscan(string(statm), &mapped, &other, &other, &other, &other, &data)
	if err != nil {
		return nil
	}
	add := func(name string, resource int, pages bytesize.Size) {
		if size, isSet := softLimit(resource); isSet {
			limits = append(limits, addressLimit{name: name, size: size, reserved: pages*bytesize.Size(os.Getpagesize()) + futureStacks()})
		}
	}
	add("ulimit -v", syscall.RLIMIT_AS, mapped)
	add("ulimit -d", syscall.RLIMIT_DATA, data)
	return limits
})

func softLimit(resource int) (size bytesize.Size, isSet bool) {
	var limit syscall.Rlimit
	err := syscall.Getrlimit(resource, &limit)
	return bytesize.Size(limit.Cur), err == nil && limit.Cur < math.MaxInt64
}

// futureStacks is for the threads that Go and DuckDB will start. Each maps as much as `ulimit -s` says.
func futureStacks() bytesize.Size {
	stack, isSet := softLimit(syscall.RLIMIT_STACK)
	if !isSet {
		stack = 2 * bytesize.MiB // glibc's choice
	}
	return stack * bytesize.Size(24+3*runtime.NumCPU())
}

// addressesPerByte allows for allocators that keep the addresses of what they have given back.
const addressesPerByte = 2

func (a addressLimit) budget() bytesize.Size {
	return max(a.size-a.reserved, 0) / addressesPerByte / bytesize.MiB * bytesize.MiB
}

func (a addressLimit) check() error {
	if a.budget() >= leastBudget {
		return nil
	}
	const step = 256 * bytesize.MiB
	needed := (a.reserved + addressesPerByte*leastBudget + 2*step - 1) / step * step
	return fmt.Errorf("%s is %s, which is too little: it also counts addresses that are reserved and never used. "+
		"Raise it with `%[1]s %[3]d` or more, and set %s to bound the memory that Tarn uses", a.name, a.size, needed/bytesize.KiB, Variable)
}

func (a addressLimit) String() string {
	return fmt.Sprintf("half of what %s (%s) leaves beside %d MiB of reserved addresses", a.name, a.size, a.reserved/bytesize.MiB)
}
