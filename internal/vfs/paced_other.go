//go:build !linux

package vfs

import "os"

func startWriting(*os.File, int64, int64) {}
