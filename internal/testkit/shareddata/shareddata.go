// Package shareddata gives tests the real captures and tools that are kept in a
// directory named shared, beside the checkout.
package shareddata

import (
	"os"
	"path/filepath"
	"testing"
)

// projectRoot is found before any test can change the working directory.
var projectRoot = findProjectRoot()

// ProjectRoot is the directory that holds go.mod.
func ProjectRoot() string { return projectRoot }

// findProjectRoot returns the working directory if no directory above it has a go.mod.
func findProjectRoot() string {
	start, _ := os.Getwd()
	for directory := start; directory != filepath.Dir(directory); directory = filepath.Dir(directory) {
		if _, err := os.Stat(filepath.Join(directory, "go.mod")); err == nil {
			return directory
		}
	}
	return start
}

// Path locates a shared file. Where it is absent the test is skipped, except in CI, where it fails.
func Path(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(ProjectRoot(), "..", "shared", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatalf("CI must run this test, which needs ../shared/%s: %v", name, err)
		}
		t.Skipf("needs ../shared/%s, which is absent", name)
	}
	return path
}
