// Package laketest opens real lakes for tests, and reads them back without DuckDB.
package laketest

import (
	"context"
	"errors"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/shareddata"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// Lake is a lake with its write path.
type Lake struct {
	*lake.Lake
	Writer *writer.Writer
	// Close may be called again.
	Close func() error

	t testing.TB
}

// Options say how to open a Lake.
type Options struct {
	Lake     lake.Options
	Ingest   writer.Options
	Settings writer.Settings
}

// In is the options for a directory whose flushes come only when the test asks, and inline under 20 rows.
func In(directory string) Options {
	settings := writer.DefaultSettings
	settings.FlushInterval, settings.FlushRows, settings.InlineRows = time.Hour, 1<<30, 20
	return Options{Lake: lake.Options{Directory: directory}, Settings: settings}
}

// New opens an empty lake.
func New(t testing.TB) *Lake { return Open(t, In(t.TempDir())) }

// Open opens a lake that is closed when the test ends.
func Open(t testing.TB, options Options) *Lake {
	t.Helper()
	l, err := TryOpen(t, options)
	require.NoError(t, err)
	return l
}

// TryOpen is Open for tests that expect a failure.
func TryOpen(t testing.TB, options Options) (*Lake, error) {
	ctx := context.Background()
	opened, err := lake.Open(ctx, options.Lake)
	if err != nil {
		return nil, err
	}
	writer, err := writer.Open(ctx, opened, options.Ingest)
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	l := &Lake{Lake: opened, Writer: writer, t: t}
	l.Close = sync.OnceValue(func() error { return errors.Join(writer.Close(ctx), opened.Close()) })
	t.Cleanup(func() { _ = l.Close() })
	return l, writer.Configure(options.Settings)
}

// Write sends a request for the default tenant.
func (l *Lake) Write(request otlpdata.Request) error {
	return l.Writer.Write(context.Background(), schema.DefaultTenant, telemetrytest.Convert(request))
}

// Add commits requests for the default tenant in one snapshot, and returns its id.
func (l *Lake) Add(requests ...otlpdata.Request) int64 {
	return l.AddTo(schema.DefaultTenant, requests...)
}

// AddTo is Add for any tenant.
func (l *Lake) AddTo(tenant string, requests ...otlpdata.Request) int64 {
	l.t.Helper()
	for _, request := range requests {
		require.NoError(l.t, l.Writer.Write(context.Background(), tenant, telemetrytest.Convert(request)))
	}
	require.NoError(l.t, l.Writer.Flush(context.Background()))
	return l.Newest()
}

// Newest is the newest snapshot.
func (l *Lake) Newest() int64 {
	l.t.Helper()
	_, newest, err := l.SnapshotRange(context.Background())
	require.NoError(l.t, err)
	return newest
}

// Table finds a table of the default tenant.
func (l *Lake) Table(table *schema.Table) catalog.Table {
	l.t.Helper()
	found, _, err := l.Lake.Table(context.Background(), schema.DefaultTenant, table)
	require.NoError(l.t, err)
	return found
}

// Live lists what the newest snapshot holds of a table of the default tenant.
func (l *Lake) Live(table *schema.Table) ([]catalog.File, []catalog.Slice) {
	l.t.Helper()
	files, _, err := l.DataFiles(context.Background(), l.Table(table), l.Newest(), catalog.AllTime)
	require.NoError(l.t, err)
	slices, err := l.Slices(context.Background(), l.Table(table), l.Newest())
	require.NoError(l.t, err)
	return files, slices
}

// Read returns the newest rows of a table of the default tenant.
func (l *Lake) Read(table *schema.Table) *rows.Batch {
	l.t.Helper()
	batch, err := l.ReadAt(schema.DefaultTenant, table, lake.Newest)
	require.NoError(l.t, err)
	return batch
}

// ReadAt returns a table's rows at a snapshot.
func (l *Lake) ReadAt(tenant string, table *schema.Table, snapshotID int64) (*rows.Batch, error) {
	ctx, batch := context.Background(), rows.NewBatch(table)
	snapshot, err := l.Pin(ctx, snapshotID)
	if err != nil {
		return nil, err
	}
	defer snapshot.Release()
	found, exists, err := snapshot.Table(ctx, tenant, table)
	if !exists {
		return batch, err
	}
	files, _, err := snapshot.Files(ctx, found, catalog.AllTime)
	for _, file := range files {
		err = errors.Join(err, l.readFile(ctx, file, batch))
	}
	slices, listErr := snapshot.Slices(ctx, found)
	for _, slice := range slices {
		err = errors.Join(err, l.ReadSlice(ctx, found, slice, batch))
	}
	return batch, errors.Join(err, listErr)
}

func (l *Lake) readFile(ctx context.Context, file catalog.File, batch *rows.Batch) error {
	return l.ReadFile(ctx, file, lake.ReadOptions{}, func(opened *pages.File) error {
		return opened.ReadRows(intervals.Set{{To: opened.Rows() - 1}}, batch.Table.Columns, batch)
	})
}

// CountByService counts rows, and so the records of each of telemetrytest's NamedLogs.
func CountByService(batch *rows.Batch) map[string]int {
	counts := map[string]int{}
	for index := range int32(batch.Len) {
		counts[rows.Row{Batch: batch, Index: index}.Text(batch.Table.Service)]++
	}
	return counts
}

// Check runs the shared checker of DuckLake's rules on a data directory that nothing is writing.
// It is a subtest, so that only it is skipped where the checker is absent.
func Check(t *testing.T, directory string) {
	t.Helper()
	CheckCatalog(t, lake.Directory(directory).Catalog())
}

// CheckCatalog is Check for a catalog anywhere, and the files that it names.
func CheckCatalog(t *testing.T, path string) {
	t.Helper()
	t.Run("check-lake", func(t *testing.T) {
		output, err := exec.Command("python3", shareddata.Path(t, "tools/check-lake"), path).CombinedOutput()
		require.NoError(t, err, "%s", output)
	})
}
