package session_test

import (
	"bytes"
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/filecache"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
)

// cutOffLake is a lake whose bucket can be out of reach: for a first copy of a file, or for one to replace a damaged copy.
type cutOffLake struct {
	*laketest.Lake
	cannotFetch, cannotReplace bool
	// spoil, if set, damages the first file just after it has passed its check.
	spoil func(path string) error
}

func (l *cutOffLake) Fetch(ctx context.Context, whenFull filecache.WhenFull, files ...catalog.File) (lake.LocalFiles, error) {
	if l.cannotFetch {
		return nil, blob.ErrUnavailable
	}
	local, err := l.Lake.Fetch(ctx, whenFull, files...)
	if err == nil && l.spoil != nil {
		err = l.spoil(local.Path(files[0].Key))
	}
	return local, err
}

func (l *cutOffLake) CheckLocal(ctx context.Context, file catalog.File) error {
	if l.cannotReplace {
		return blob.ErrUnavailable
	}
	return l.Lake.CheckLocal(ctx, file)
}

func TestAFailureOfDuckDBHasTheKindOfItsCause(t *testing.T) {
	t.Parallel()
	l := &cutOffLake{Lake: laketest.New(t)}
	l.Add(named("a", 30, 0))
	engine, err := session.Open(t.Context(), l, roomy)
	require.NoError(t, err)
	defer engine.Close()
	f := fixture{l.Lake, t, engine}
	const sql = "SELECT count(body) FROM logs"

	l.cannotFetch = true
	f.fails(sql, errs.TryAgain, "the object store is unavailable")
	l.cannotFetch = false
	f.fails("SELECT nothing FROM logs", errs.BadInput, "nothing")

	files, _ := l.Live(schema.Logs.Table)
	path := l.Store().Root() + files[0].Key
	intact, err := os.ReadFile(path)
	require.NoError(t, err)
	l.spoil = func(path string) error { // in a way that DuckDB does not notice
		return os.WriteFile(path, bytes.Replace(intact, []byte("min_time"), []byte("min_tame"), 1), 0o600)
	}
	f.fails(sql, errs.Damaged, files[0].Key)
	require.NoError(t, os.WriteFile(path, intact, 0o600))
	l.spoil = func(path string) error { return os.Truncate(path, 100) }
	f.fails(sql, errs.Damaged, files[0].Key)
	require.NoError(t, os.WriteFile(path, intact, 0o600))
	l.cannotReplace = true
	f.fails(sql, errs.TryAgain, "the object store is unavailable")
}
