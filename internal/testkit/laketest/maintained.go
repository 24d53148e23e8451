package laketest

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/query/explore"
	"github.com/tarnhq/tarn/internal/query/rollup"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// EngineOptions are roomy enough for tests.
var EngineOptions = session.Options{MemoryBytes: 512 << 20, SpillBytes: 1 << 30, Threads: 2, Readers: 4}

// KeepEverything is settings that remove no rows and expire no snapshot of a test, on a disk of any size.
func KeepEverything() schedule.Settings {
	settings := schedule.DefaultSettings
	settings.Retention, settings.MinFreeBytes = retention.Policy{}, new(int64(0))
	return settings
}

// Maintained is a lake whose maintenance runs when the test asks.
type Maintained struct {
	*Lake
	Runner *schedule.Runner
	// Engine starts DuckDB at its first call.
	Engine func() *session.Engine
}

// Maintain gives a lake maintenance, which its Close then stops.
func Maintain(l *Lake, settings schedule.Settings) *Maintained {
	m := &Maintained{Lake: l, Runner: schedule.New(l.Lake, l.Writer, settings, EngineOptions, zap.NewNop())}
	closeEngine, closeLake := func() error { return nil }, l.Close
	m.Engine = sync.OnceValue(func() *session.Engine {
		opened, err := session.Open(context.Background(), l.Lake, EngineOptions)
		require.NoError(l.t, err)
		closeEngine = opened.Close
		return opened
	})
	l.Close = sync.OnceValue(func() error { return errors.Join(m.Runner.Close(), closeEngine(), closeLake()) })
	return m
}

// NewMaintained opens an empty lake.
func NewMaintained(t testing.TB, settings schedule.Settings) *Maintained {
	return Maintain(New(t), settings)
}

// Explorer sees the default tenant.
func (m *Maintained) Explorer() *explore.Explorer {
	return explore.New(m.Lake.Lake, m.Engine(), func() (*rollup.Store, error) { return m.Runner.Rollups, nil }).For(schema.DefaultTenant)
}

// Run requires that tasks succeed, and returns the last one's result.
func (m *Maintained) Run(tasks ...schedule.Task) (result schedule.Result) {
	m.t.Helper()
	for _, task := range tasks {
		var err error
		result, err = m.Runner.Run(context.Background(), task)
		require.NoError(m.t, err, task)
	}
	return result
}

// Query returns the rows of a query that must succeed.
func (m *Maintained) Query(q session.Query) []byte {
	m.t.Helper()
	q.MaxRows, q.Reports = 1<<30, m.Runner.Health.Reports()
	result, err := m.Engine().Run(context.Background(), q)
	require.NoError(m.t, err, q.SQL)
	defer result.Close()
	var out bytes.Buffer
	require.NoError(m.t, result.WriteRows(context.Background(), &out))
	return out.Bytes()
}

// SQL returns the default tenant's newest answer as one line of JSON.
func (m *Maintained) SQL(sql string) string {
	m.t.Helper()
	return strings.ReplaceAll(string(m.Query(session.Query{Tenant: schema.DefaultTenant, SQL: sql, Snapshot: lake.Newest})), "\n", "")
}

// OnDisk lists the files under a directory whose names have a suffix.
func OnDisk(t testing.TB, directory, suffix string) (paths []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(path, suffix) {
			paths = append(paths, path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return paths
}

// FlipByte damages the middle of a file.
func FlipByte(t testing.TB, path string) {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	content[len(content)/2] ^= 0x20
	require.NoError(t, os.WriteFile(path, content, 0o600))
}
