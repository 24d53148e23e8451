package memory

/*
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { stack_bytes = 2 << 20 };

#ifdef __GLIBC__
#include <malloc.h>

static rlim_t soft_limit(int resource) {
	struct rlimit limit;
	return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

// This runs before Go has reserved anything or started a thread.
__attribute__((constructor)) static void spare_addresses(int argc, char **argv) {
	rlim_t addresses = soft_limit(RLIMIT_AS);
	int serves = argc < 2 || argv[1][0] == '-';
	// With less, Go's runtime may crash before Tarn could say why.
	if (serves && addresses < (rlim_t)1792 << 20) {
		fprintf(stderr, "Error: ulimit -v is %lu MiB, which is too little: it also counts addresses that are reserved and never used. "
			"Raise it to 2 GiB (`ulimit -v 2097152`) or more, and set TARN_MEMORY to bound the memory that Tarn uses\n", (unsigned long)(addresses >> 20));
		exit(1);
	}
	// Each thread that allocates would reserve 64 MiB, up to eight a processor.
	if (addresses != RLIM_INFINITY) {
		mallopt(M_ARENA_MAX, 1);
	}
	// Each thread would map a stack as large as `ulimit -s`.
	pthread_attr_t threads;
	if ((addresses != RLIM_INFINITY || soft_limit(RLIMIT_DATA) != RLIM_INFINITY) && pthread_attr_init(&threads) == 0) {
		pthread_attr_setstacksize(&threads, stack_bytes);
		pthread_setattr_default_np(&threads);
		pthread_attr_destroy(&threads);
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

// futureStacks is for the threads that Go and DuckDB will start.
func futureStacks() bytesize.Size { return C.stack_bytes * bytesize.Size(24+3*runtime.NumCPU()) }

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
	needed := (a.reserved + addressesPerByte*leastBudget + step + step/4) / step * step
	return fmt.Errorf("%s is %s, which is too little: it also counts addresses that are reserved and never used. "+
		"Raise it with `%[1]s %[3]d` or more, and set %s to bound the memory that Tarn uses", a.name, a.size, needed/bytesize.KiB, Variable)
}

func (a addressLimit) String() string {
	return fmt.Sprintf("half of what %s (%s) leaves beside %d MiB of reserved addresses", a.name, a.size, a.reserved/bytesize.MiB)
}
