package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/testkit/shareddata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

func TestMain(m *testing.M) { tarntest.Main(m) }

func sharedFiles(t *testing.T, dir, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(shareddata.Path(t, dir), pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths
}

func inProject(path string) string { return filepath.Join(shareddata.ProjectRoot(), path) }

const countAll = "SELECT (SELECT count(*) FROM spans), (SELECT count(*) FROM logs), (SELECT count(*) FROM metrics)"
