//go:build !linux

package memory

import "syscall"

// Meter knows only the peak of this process's memory, which serves as well for a limit.
type Meter struct{}

// NewMeter never fails here.
func NewMeter() (*Meter, error) { return &Meter{}, nil }

// Read gives the peak.
func (*Meter) Read() Usage {
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		panic(err)
	}
	return Usage{Resident: used.Maxrss} // macOS gives it in bytes
}

// DropCode does nothing here.
func (*Meter) DropCode() {}
