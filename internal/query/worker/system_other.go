//go:build !linux

package worker

import (
	"os"
	"syscall"
)

func executable() (string, error) { return os.Executable() }

func introduceToKernel() {}

// residentMeter knows only the peak of this process's memory, which serves as well for a limit.
type residentMeter struct{}

func newResidentMeter() *residentMeter { return &residentMeter{} }

func (*residentMeter) read() usage {
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		panic(err) // no SQL may run without a bound
	}
	return usage{Resident: used.Maxrss} // macOS gives it in bytes
}

func (*residentMeter) dropCode() {}
