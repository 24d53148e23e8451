package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/ops/backup"
	"github.com/tarnhq/tarn/internal/ops/repair"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
)

func (s *shell) dataFiles() []string {
	return laketest.OnDisk(s.t, lake.Directory(s.directory).Parquet(), ".parquet")
}

func TestMaintain(t *testing.T) {
	s := newShell(t).withLake(30, 5)
	require.Regexp(t, `^The flush is done, at snapshot \d+\.\n$`, s.ok("maintain", "flush"))
	require.Regexp(t, `^Merged .*1 inlined slice.*\n(.*\n)*The cycle is done`, s.ok("maintain"))

	again := result[httpapi.MaintenanceResponse](s, "maintain", "merge")
	require.Equal(t, schedule.Merge, again.Task)
	require.Zero(t, again.Merged.Merges)
	require.Contains(t, s.ok("verify"), "35 rows")
}

func TestFilesPrintsOnlyPathsOnStandardOutput(t *testing.T) {
	s := newShell(t).withLake(30, 5)
	got := s.run("files", "--table", "logs")
	require.NoError(t, got.err)
	paths := strings.Split(strings.TrimSuffix(got.stdout, "\n"), "\n")
	for _, path := range paths {
		require.FileExists(t, path)
	}
	require.Contains(t, got.stderr, fmt.Sprintf("35 rows in %d file", len(paths)))
	require.Contains(t, got.stderr, "--hold keeps them")

	require.Contains(t, s.run("files", "--table", "logs", "--hold", "2h").stderr, "They are kept until ")
	require.Empty(t, s.ok("files", "--table", "logs", "--from", "now-1m"))
	s.fails("events", "files", "--table", "events")
}

func TestVerifyFindsDamageAndQuarantineRemovesIt(t *testing.T) {
	s := newShell(t).withLake(30, 30)
	require.Regexp(t, `^Checked 2 files \(60 rows, .*\) at snapshot \d+, and found 0 problems\.\n$`, s.ok("verify"))
	damaged := s.dataFiles()[0]
	laketest.FlipByte(t, damaged)

	require.Contains(t, s.fails("the lake has 1 problem", "verify").stdout, filepath.Base(damaged))
	var found repair.Verification
	require.NoError(t, json.Unmarshal([]byte(s.fails("the lake has 1 problem", "verify", "--json").stdout), &found))
	require.Len(t, found.Problems, 1)

	require.Contains(t, s.ok("repair", "quarantine", "--dry-run"), "Would quarantine 1 of 2 files.")
	require.FileExists(t, damaged)
	require.Contains(t, s.ok("repair", "quarantine"), "Quarantined 1 of 2 files.")
	require.Contains(t, s.ok("verify"), "Checked 1 file (30 rows")
}

func TestReindexWritesALostSidecar(t *testing.T) {
	s := newShell(t).withLake(30)
	s.ok("maintain") // logs get their sidecars when they are compacted
	everything := laketest.OnDisk(t, lake.Directory(s.directory).Parquet(), "")
	sidecars := slices.DeleteFunc(everything, func(path string) bool { return strings.HasSuffix(path, ".parquet") })
	require.Len(t, sidecars, 1)
	require.NoError(t, os.Remove(sidecars[0]))

	require.Contains(t, s.ok("repair", "reindex", "--dry-run"), "Would reindex 1 of 1 file.")
	require.NoFileExists(t, sidecars[0])
	require.Contains(t, s.ok("repair", "reindex"), "Reindexed 1 of 1 file.")
	require.FileExists(t, sidecars[0])
}

func TestRebuildCatalog(t *testing.T) {
	s := newShell(t).withLake(30, 30)
	path := lake.Directory(s.directory).Catalog()
	require.NoError(t, os.Remove(path))

	require.Contains(t, s.ok("repair", "rebuild-catalog", "--dry-run"), "Would recover 60 rows from 2 files")
	require.NoFileExists(t, path)
	require.Contains(t, s.ok("repair", "rebuild-catalog"), "Recovered 60 rows from 2 files")
	require.Contains(t, s.ok("verify"), "Checked 2 files (60 rows")
}

func TestBackupAndRestore(t *testing.T) {
	s := newShell(t).withLake(30, 30)
	s.ok("tenant", "add", "shop")
	require.Regexp(t, `60 rows in 4 files .*\nCopied 4 new files`, s.ok("backup", "copy"))
	require.EqualValues(t, 2, result[backup.Summary](s, "backup", "copy").FilesCopied, "only the two databases are copied again")
	s.fails(s.directory, "restore", "copy")

	s.useDirectory(filepath.Join(t.TempDir(), "restored"))
	require.Contains(t, s.ok("restore", "copy", "--dry-run"), "Would restore it to "+s.directory)
	require.NoDirExists(t, s.directory)
	require.Contains(t, s.ok("restore", "copy"), "Restored it to "+s.directory)
	require.Contains(t, s.ok("verify"), "Checked 2 files (60 rows")
	require.Contains(t, s.ok("tenant", "list"), "shop")

	damaged := laketest.OnDisk(t, "copy", ".parquet")[0]
	laketest.FlipByte(t, damaged)
	s.useDirectory(filepath.Join(t.TempDir(), "partial"))
	s.fails(filepath.Base(damaged), "restore", "copy", "--dry-run")
	require.Contains(t, s.ok("restore", "copy", "--skip-damaged"), filepath.Base(damaged)+", which is damaged or missing")
}

func TestMigrateNeedsABucketAndLeavesNothingBehind(t *testing.T) {
	s := newShell(t).withLake(30)
	s.fails("must set the lake extension's catalog and s3", "migrate", "--to", "yaml:extensions::lake::directory: elsewhere")
	require.NoDirExists(t, "elsewhere")
	left, err := os.ReadDir(lake.Directory(s.directory).Staging())
	require.NoError(t, err)
	require.Empty(t, left)
}
