//go:build !linux

package vfs

func startWriting(uintptr, int64, int64) {}
