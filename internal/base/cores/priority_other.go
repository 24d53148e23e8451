//go:build !linux

package cores

// GiveWay does nothing where a thread has no priority of its own.
func GiveWay() {}
