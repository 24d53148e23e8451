package session_test

import (
	"context"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/query/worker"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
)

func TestAQueryThatOutgrowsItsPartGetsTheWhole(t *testing.T) {
	t.Parallel()
	f := open(t, t.TempDir(), session.Options{MemoryBytes: 64 << 20, WorkerBytes: 8 * 144 << 20, SpillBytes: 1 << 30, Threads: 1, Readers: 8})
	f.answers("SELECT strlen(repeat(repeat('x', 1000), n)) FROM (SELECT 150000 + range AS n FROM range(1))", "[[150000000]]")
}

func TestARuleThatNeedsTheWholeTakesItFromAClientThatDoesNotRead(t *testing.T) {
	t.Parallel()
	f := open(t, t.TempDir(), session.Options{MemoryBytes: 64 << 20, WorkerBytes: 2 * 144 << 20, SpillBytes: 1 << 30, Threads: 1, Readers: 2})
	unread, err := f.engine.Run(t.Context(), session.Query{Tenant: schema.DefaultTenant, SQL: "SELECT 1", Snapshot: lake.Newest, MaxRows: 1})
	require.NoError(t, err)
	defer unread.Close()
	out, _, err := f.run(soonDue{t.Context()}, session.Query{
		SQL: "SELECT strlen(repeat(repeat('x', 1000), n)) FROM (SELECT 120000 + range AS n FROM range(1))", Urgent: true,
	})
	require.NoError(t, err)
	require.Equal(t, "[[120000000]]", out)
	require.ErrorIs(t, unread.WriteRows(t.Context(), io.Discard), worker.ErrDisplaced)
}

// soonDue names a near deadline and does not enforce it, so that a slow machine cannot fail the test.
type soonDue struct{ context.Context }

func (soonDue) Deadline() (time.Time, bool) { return time.Now().Add(time.Second), true }

func TestAStoppableMatchAgreesWithDuckDBsAndStops(t *testing.T) {
	t.Parallel()
	s, err := newFixture(t).engine.Begin(t.Context(), lake.Newest)
	require.NoError(t, err)
	defer s.Close()
	for _, pattern := range []string{"^a", `(?i)É\b`, "b$", "a.b", `\x00`, ""} {
		var differing int
		require.NoError(t, s.Conn.QueryRowContext(t.Context(), strings.NewReplacer("OURS", duckdb.StoppableMatches, "PATTERN", duckdb.QuoteText(pattern)).Replace(`
			SELECT count(*) FROM unnest(['', NULL, 'ab', 'éa', e'a\nb', 'a' || chr(0) || 'b', repeat('a', 5000) || 'éb', repeat('b', 5000) || 'a']) t(v)
			WHERE OURS(v, PATTERN) IS DISTINCT FROM regexp_matches(v, PATTERN)`)).Scan(&differing))
		require.Zero(t, differing, pattern)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	hours := "SELECT " + duckdb.StoppableMatches + "(repeat('a', 4000000 + range), '" + strings.Repeat("[ab]{1000}", 19) + "c') FROM range(10)"
	require.ErrorIs(t, s.Explain(ctx, s.Exec(ctx, hours)), context.DeadlineExceeded)
}

// BenchmarkWorkerOverhead runs one query in a warm worker, and the same steps in the server's own DuckDB. The difference is
// what a worker costs a query. With a new tenant each time, it is what starting one costs.
func BenchmarkWorkerOverhead(b *testing.B) {
	const text = "SELECT service, count(*) FROM logs GROUP BY ALL"
	ctx, l := b.Context(), laketest.New(b)
	l.Add(named("a", 30, 0), named("b", 2, 1))
	engine, err := session.Open(ctx, l.Lake, roomy)
	require.NoError(b, err)
	defer engine.Close()
	inWorker := func(tenant string) {
		result, err := engine.Run(ctx, session.Query{Tenant: tenant, SQL: text, Snapshot: lake.Newest, MaxRows: 10})
		require.NoError(b, err)
		defer result.Close()
		require.NoError(b, result.WriteRows(ctx, io.Discard))
	}
	b.Run("in process", func(b *testing.B) {
		for b.Loop() {
			s, err := engine.Begin(ctx, lake.Newest)
			require.NoError(b, err)
			_, err = duckdb.Parse(ctx, s.Conn, text)
			require.NoError(b, err)
			parts, _, err := s.Find(ctx, schema.DefaultTenant, schema.Logs.Table, catalog.AllTime)
			require.NoError(b, err)
			view, err := s.Select(ctx, parts, "true")
			require.NoError(b, err)
			require.NoError(b, s.Exec(ctx, "BEGIN; CREATE TEMP VIEW logs AS "+view))
			result, err := new(duckdb.DB).Run(ctx, s.Conn, duckdb.Select{SQL: text, MaxRows: 10}) // only Parquet needs the DB itself
			require.NoError(b, err)
			result.IsSmall = true
			require.NoError(b, result.WriteRows(ctx, io.Discard))
			s.Close()
		}
	})
	b.Run("warm worker", func(b *testing.B) {
		inWorker(schema.DefaultTenant)
		for b.Loop() {
			inWorker(schema.DefaultTenant)
		}
	})
	b.Run("new worker", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			inWorker("tenant" + strconv.Itoa(i))
		}
	})
}
