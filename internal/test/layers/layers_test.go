package layers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/testkit/shareddata"
)

var besideTheStack = []string{"tools", "test", "testkit"}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(filepath.Join(shareddata.ProjectRoot(), path))
	require.NoError(t, err)
	return string(content)
}

// stack lists the folders from the top, as the architecture's first table does.
func stack(t *testing.T) (folders []string) {
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)/` \\|").FindAllStringSubmatch(read(t, "docs/architecture.md"), -1) {
		folders = append(folders, row[1])
	}
	return folders
}

func TestEveryFolderHasItsPlace(t *testing.T) {
	entries, err := os.ReadDir(filepath.Join(shareddata.ProjectRoot(), "internal"))
	require.NoError(t, err)
	var folders []string
	for _, entry := range entries {
		folders = append(folders, entry.Name())
	}
	require.ElementsMatch(t, append(stack(t), besideTheStack...), folders, "a new folder needs a row in docs/architecture.md, and a rule in .golangci.yml")
	require.LessOrEqual(t, len(folders), 20)
}

// TestDepguardRefusesExactlyTheImportsThatPointUp lints a module in which every folder imports every other.
func TestDepguardRefusesExactlyTheImportsThatPointUp(t *testing.T) {
	linter := os.Getenv("TARN_LINTER")
	if linter == "" {
		t.Skip("`make lint` runs this")
	}
	module := t.TempDir()
	write := func(path, content string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(module, path)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(module, path), []byte(content), 0o600))
	}
	write("go.mod", "module github.com/tarnhq/tarn\n\ngo 1.26\n")
	write(".golangci.yml", read(t, ".golangci.yml"))

	// Only the commands may import a component, whose settings they read.
	product := []string{"extension"}
	for _, folder := range stack(t) {
		product = append(product, "internal/"+folder)
	}
	all := slices.Clone(product)
	for _, folder := range besideTheStack {
		all = append(all, "internal/"+folder)
	}
	var imports strings.Builder
	for _, folder := range all {
		write(folder+"/used/used.go", "package used\n")
		fmt.Fprintf(&imports, "import _ \"github.com/tarnhq/tarn/%s/used\"\n", folder)
	}
	var want []string
	for height, user := range all {
		write(user+"/user/user.go", "package user\n"+imports.String())
		for usedHeight, used := range all {
			pointsUp := usedHeight < height && (user != "internal/cli" || used != "extension")
			if slices.Contains(product, user) && (pointsUp || !slices.Contains(product, used)) {
				want = append(want, user+" imports "+used)
			}
		}
	}

	lint := exec.CommandContext(t.Context(), linter, "run", "--enable-only=depguard", "--allow-parallel-runners", "--max-issues-per-linter=0", "--max-same-issues=0", "./...")
	lint.Dir = module
	output, err := lint.CombinedOutput()
	require.Error(t, err, "%s", output)
	var got []string
	for _, refusal := range regexp.MustCompile(`(?m)^(\S+)/user/user.go:.*import 'github.com/tarnhq/tarn/(\S+)/used' is not allowed`).FindAllStringSubmatch(string(output), -1) {
		got = append(got, refusal[1]+" imports "+refusal[2])
	}
	require.ElementsMatch(t, want, got)
}
