package tarntest

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/bytesize"
)

// Ulimit has every later command run under one of the shell's limits on memory, such as -v.
func (s *Server) Ulimit(flag string, size bytesize.Size) {
	s.t.Helper()
	script := filepath.Join(s.t.TempDir(), "limited")
	text := fmt.Sprintf("#!/bin/sh\nulimit %s %d && exec '%s' \"$@\"\n", flag, size/bytesize.KiB, s.Binary)
	syscall.ForkLock.RLock() // a child that inherited the open file would make it "busy"
	err := os.WriteFile(script, []byte(text), 0o700)
	syscall.ForkLock.RUnlock()
	require.NoError(s.t, err)
	s.Binary = script
}
