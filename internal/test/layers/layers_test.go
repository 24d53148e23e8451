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

// lint runs one of the project's linters on a module of these files, and returns its complaints.
func lint(t *testing.T, only string, files map[string]string) string {
	linter := os.Getenv("TARN_LINTER")
	if linter == "" {
		t.Skip("`make lint` runs this")
	}
	files["go.mod"] = "module github.com/tarnhq/tarn\n\ngo 1.26\n"
	files[".golangci.yml"] = read(t, ".golangci.yml")
	module := t.TempDir()
	for path, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(module, path)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(module, path), []byte(content), 0o600))
	}
	command := exec.CommandContext(t.Context(), linter, "run", "--enable-only="+only, "--max-issues-per-linter=0", "--max-same-issues=0", "./...")
	command.Dir = module
	command.Env = append(os.Environ(), "GOLANGCI_LINT_CACHE="+t.TempDir()) // a cached complaint has another run's paths
	output, err := command.CombinedOutput()
	require.Error(t, err, "%s", output)
	return string(output)
}

func TestOnlyStorageMayHoldTheCatalog(t *testing.T) {
	const holder = "package holder\nimport \"github.com/tarnhq/tarn/internal/storage/catalog\"\nvar _ *catalog.Catalog\n"
	complaints := lint(t, "forbidigo", map[string]string{
		"internal/storage/catalog/catalog.go": "package catalog\ntype Catalog struct{}\n",
		"internal/storage/holder/holder.go":   holder,
		"internal/ops/holder/holder.go":       holder,
	})
	require.Contains(t, complaints, "internal/ops/holder/holder.go")
	require.NotContains(t, complaints, "internal/storage/holder/holder.go")
}

// TestDepguardRefusesExactlyTheImportsThatPointUp lints a module in which every folder imports every other.
func TestDepguardRefusesExactlyTheImportsThatPointUp(t *testing.T) {
	files := map[string]string{}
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
		files[folder+"/used/used.go"] = "package used\n"
		fmt.Fprintf(&imports, "import _ \"github.com/tarnhq/tarn/%s/used\"\n", folder)
	}
	var want []string
	for height, user := range all {
		files[user+"/user/user.go"] = "package user\n" + imports.String()
		for usedHeight, used := range all {
			pointsUp := usedHeight < height && (user != "internal/cli" || used != "extension")
			if slices.Contains(product, user) && (pointsUp || !slices.Contains(product, used)) {
				want = append(want, user+" imports "+used)
			}
		}
	}

	var got []string
	for _, refusal := range regexp.MustCompile(`(?m)^(\S+)/user/user.go:.*import 'github.com/tarnhq/tarn/(\S+)/used' is not allowed`).FindAllStringSubmatch(lint(t, "depguard", files), -1) {
		got = append(got, refusal[1]+" imports "+refusal[2])
	}
	require.ElementsMatch(t, want, got)
}
