package main

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFailedGroupFailsTheRunAndLeavesNothing(t *testing.T) {
	// A Go program, so that it has a version, but one that ends at once.
	notTarn, err := exec.LookPath("go")
	require.NoError(t, err)
	dir := t.TempDir()
	var out strings.Builder
	err = run(t.Context(), []string{"--short", "--group=logs", "--tarn", notTarn, "--tarn-arg=version", "--dir", dir}, &out)
	require.ErrorContains(t, err, "run 1 of logs: Tarn: ended before it was ready")
	assert.Contains(t, out.String(), "go version")
	assert.NotContains(t, out.String(), "held every row")
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestFlagsThatMeasureNothingAreRefused(t *testing.T) {
	require.ErrorContains(t, run(t.Context(), []string{"--rows=0"}, io.Discard), "must be positive")
	require.ErrorContains(t, run(t.Context(), []string{"--group=logs", "--measure=idle"}, io.Discard), "nothing to measure")
	require.ErrorContains(t, (&choice{offered: []string{"logs"}}).Set("logs,log"), `"log" is not among logs`)
}
