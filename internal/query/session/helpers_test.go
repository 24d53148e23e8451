package session_test

import (
	"bytes"
	"cmp"
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
)

var roomy = session.Options{MemoryBytes: 512 << 20, WorkerBytes: 2 << 30, SpillBytes: 1 << 30, Threads: 2, Readers: 2}

type fixture struct {
	*laketest.Lake
	t      *testing.T
	engine *session.Engine
}

func newFixture(t *testing.T) fixture { return open(t, t.TempDir(), roomy) }

func open(t *testing.T, directory string, options session.Options) fixture {
	l := laketest.Open(t, laketest.In(directory))
	e, err := session.Open(context.Background(), l.Lake, options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	return fixture{l, t, e}
}

// run fills in what the query leaves out. Snapshot 0 means the newest.
func (f fixture) run(ctx context.Context, q session.Query) (string, *session.Result, error) {
	q.Tenant, q.Snapshot, q.MaxRows = cmp.Or(q.Tenant, schema.DefaultTenant), cmp.Or(q.Snapshot, lake.Newest), cmp.Or(q.MaxRows, 1<<20)
	result, err := f.engine.Run(ctx, q)
	if err != nil {
		return "", nil, err
	}
	defer result.Close()
	var out bytes.Buffer
	err = result.WriteRows(ctx, &out)
	return out.String(), result, err
}

func (f fixture) query(q session.Query) (string, *session.Result) {
	f.t.Helper()
	out, result, err := f.run(f.t.Context(), q)
	require.NoError(f.t, err, q.SQL)
	return out, result
}

func (f fixture) answers(sql, want string) {
	f.t.Helper()
	out, _ := f.query(session.Query{SQL: sql})
	require.Equal(f.t, want, string(bytes.ReplaceAll([]byte(out), []byte("\n"), nil)), sql)
}

func (f fixture) refuses(sql, reason string) {
	f.t.Helper()
	f.fails(sql, errs.BadInput, reason)
}

func (f fixture) fails(sql string, kind errs.Kind, reason string) {
	f.t.Helper()
	_, _, err := f.run(f.t.Context(), session.Query{SQL: sql})
	require.ErrorContains(f.t, err, reason, sql)
	require.Equal(f.t, kind, errs.KindOf(err), sql)
}
