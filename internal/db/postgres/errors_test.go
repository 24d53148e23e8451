package postgres_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/db/postgres"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
)

func requireKind(t *testing.T, want errs.Kind, err error) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, want.String(), errs.KindOf(err).String(), "%v", err)
	require.NotContains(t, err.Error(), servicetest.PostgresPassword)
}

func open(t *testing.T, url string) (writer, reader *sql.DB) {
	t.Helper()
	writer, reader, err := postgres.Open(t.Context(), url, "")
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = writer.Close()
		_ = reader.Close()
	})
	return writer, reader
}

func exec(ctx context.Context, db *sql.DB, statement string, args ...any) error {
	_, err := db.ExecContext(ctx, statement, args...)
	return err
}

func TestErrorKindsOnServices(t *testing.T) {
	server := servicetest.StartPostgres(t)
	url := server.Fresh()

	t.Run("of a server that is up", func(t *testing.T) {
		ctx := t.Context()
		_, db := open(t, url)
		requireKind(t, errs.Internal, exec(ctx, db, "SELECT nothing"))
		requireKind(t, errs.Damaged, exec(ctx, db, "DO $$ BEGIN RAISE 'bad page' USING ERRCODE = 'XX001'; END $$"))
		requireKind(t, errs.TryAgain, exec(ctx, db, "DO $$ BEGIN RAISE 'disk full' USING ERRCODE = '53100'; END $$"))
		for _, text := range []string{"a\x00b", "a\xffb"} {
			err := db.QueryRowContext(ctx, "SELECT $1::text", text).Scan(new(string))
			requireKind(t, errs.BadInput, err)
			require.EqualError(t, err, "a name or an id holds a NUL character, or is not UTF-8")
		}
		require.ErrorIs(t, db.QueryRowContext(ctx, "SELECT 1 WHERE false").Scan(new(int)), sql.ErrNoRows)
		_, _, err := postgres.Open(ctx, strings.Replace(url, "/lake_", "/absent_", 1), "")
		requireKind(t, errs.Internal, err)
	})

	t.Run("of a caller who gives up, and of a silent server", func(t *testing.T) {
		const soon = 50 * time.Millisecond
		_, db := open(t, url)
		hang := func(ctx context.Context) error { return exec(ctx, db, "SELECT pg_sleep(60)") }

		expiring, cancel := context.WithTimeout(t.Context(), soon)
		defer cancel()
		requireKind(t, errs.TimedOut, postgres.Within(expiring, time.Hour, hang))

		leaving, leave := context.WithCancel(t.Context())
		defer time.AfterFunc(soon, leave).Stop()
		requireKind(t, errs.Canceled, postgres.Within(leaving, time.Hour, hang))

		requireKind(t, errs.TryAgain, postgres.Within(t.Context(), soon, hang))
	})

	t.Run("of a commit whose reply is lost", func(t *testing.T) {
		cutter := servicetest.NewCutter(t, url)
		db, _ := open(t, cutter.URL)
		tx, err := postgres.Begin(t.Context(), db)
		require.NoError(t, err)
		cutter.LoseReply.Store(true)
		requireKind(t, errs.TryAgain, tx.Commit())
		require.NoError(t, exec(t.Context(), db, "SELECT 1"), "the pool's one connection is replaced")
	})

	t.Run("of a server that has stopped", func(t *testing.T) {
		ctx := t.Context()
		idle, reader := open(t, url)
		control, err := store.OpenPostgres(ctx, url)
		require.NoError(t, err)
		defer control.Close()
		inUse, err := reader.BeginTx(ctx, nil)
		require.NoError(t, err)
		committing, err := reader.BeginTx(ctx, nil)
		require.NoError(t, err)
		// The first rows overflow the server's buffer and so are sent, and the last never comes.
		rows, err := reader.QueryContext(ctx, "SELECT repeat('x', 10000), pg_sleep(CASE WHEN n = 5 THEN 600 ELSE 0 END)::text FROM generate_series(1, 5) n")
		require.NoError(t, err)
		defer rows.Close()
		require.True(t, rows.Next())

		server.Stop()
		for rows.Next() {
			require.NoError(t, rows.Scan(new(string), new(string)))
		}
		requireKind(t, errs.TryAgain, rows.Err())
		_, err = inUse.ExecContext(ctx, "SELECT 1")
		requireKind(t, errs.TryAgain, err)
		_, err = inUse.ExecContext(ctx, "SELECT 1")
		requireKind(t, errs.TryAgain, err)
		require.ErrorIs(t, err, driver.ErrBadConn, "database/sql must still see that the connection is broken")
		requireKind(t, errs.TryAgain, inUse.Rollback())
		requireKind(t, errs.TryAgain, committing.Commit())
		for range 2 { // on a connection that was open, and then on none
			_, err = postgres.Begin(ctx, idle)
			requireKind(t, errs.TryAgain, err)
			requireKind(t, errs.TryAgain, control.Change(ctx, func(store.Tx) error { return nil }))
			_, err = store.Collect(ctx, control, store.Only[int], "SELECT 1")
			requireKind(t, errs.TryAgain, err)
		}
		_, _, err = postgres.Open(ctx, url, "")
		requireKind(t, errs.TryAgain, err)

		server.Start()
		require.NoError(t, exec(ctx, reader, "SELECT 1"))
		require.NoError(t, control.Change(ctx, func(store.Tx) error { return nil }))
	})
}
