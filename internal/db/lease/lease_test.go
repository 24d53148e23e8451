package lease_test

import (
	"context"
	"database/sql"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/db/lease"
	"github.com/tarnhq/tarn/internal/db/postgres"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
)

func TestANilLeaseIsAlwaysHeld(t *testing.T) {
	var alone *lease.Lease
	require.NoError(t, alone.Renew(t.Context()))
	alone.Release()
	require.True(t, alone.IsHeld())
	runs := 0
	require.NoError(t, alone.Do(t.Context(), func(context.Context) error {
		runs++
		return nil
	}))
	alone.Lead(t.Context(), func(context.Context) { runs++ })
	require.Equal(t, 2, runs)
}

// database is one empty table of leases. No lease in it runs out unless a test shortens it.
type database struct {
	*testing.T
	server *servicetest.Postgres
	url    string
}

func (d database) connect() *sql.DB {
	writer, reader, err := postgres.Open(d.Context(), d.url, "")
	require.NoError(d, err)
	require.NoError(d, writer.Close())
	d.Cleanup(func() { _ = reader.Close() })
	return reader
}

func (d database) process(name string) *lease.Lease {
	return &lease.Lease{DB: d.connect(), Name: "job", Holder: name, Length: time.Hour}
}

func (d database) exec(statement string) {
	_, err := d.connect().Exec(statement)
	require.NoError(d, err)
}

// expire does to the server's rows what a stall of their holders would, unknown to them.
func (d database) expire() {
	d.exec("UPDATE tarn_lease SET expires = clock_timestamp() - interval '1s'")
}

// check is a transaction that does nothing else.
func check(ctx context.Context, db *sql.DB) error {
	ctx = context.WithoutCancel(ctx) // as the catalog's transactions do
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	return lease.Check(ctx, db, tx)
}

func TestLeaseOnServices(t *testing.T) {
	server := servicetest.StartPostgres(t)
	for _, test := range []struct {
		name string
		run  func(database)
	}{
		{"one process at a time holds a job", checkExclusion},
		{"a stalled holder's transactions fail", checkFencing},
		{"no term begins during a checked transaction", checkHandOverWaits},
		{"a term that is not renewed ends its work", checkTermEnds},
		{"a leader that stops hands over", checkLead},
		{"an outage is not a refusal", checkOutage}, // last, since it stops the server
	} {
		t.Run(test.name, func(t *testing.T) {
			d := database{t, server, server.Fresh()}
			d.exec(lease.CreateTable)
			test.run(d)
		})
	}
}

func checkExclusion(d database) {
	first, second := d.process("first"), d.process("second")
	require.False(d, first.IsHeld())
	require.NoError(d, first.Renew(d.Context()))
	require.NoError(d, first.Renew(d.Context()), "its holder extends it")
	require.True(d, first.IsHeld())

	err := second.Renew(d.Context())
	require.ErrorIs(d, err, lease.ErrNotHeld)
	require.Equal(d, errs.Conflict, errs.KindOf(err))
	require.ErrorIs(d, second.Do(d.Context(), func(context.Context) error { return nil }), lease.ErrNotHeld)
	otherJob := d.process("second")
	otherJob.Name = "another job"
	require.NoError(d, otherJob.Renew(d.Context()))

	first.Release()
	require.False(d, first.IsHeld())
	require.NoError(d, second.Renew(d.Context()))

	d.expire()
	require.NoError(d, first.Renew(d.Context()))
	second.Release() // it still believes in its term
	require.ErrorIs(d, second.Renew(d.Context()), lease.ErrNotHeld, "a late release frees no other's term")
}

func checkFencing(d database) {
	stalled, successor := d.process("stalled"), d.process("successor")
	for _, stall := range []func(){
		d.expire,
		func() {
			d.expire()
			require.NoError(d, successor.Renew(d.Context()))
		},
	} {
		require.NoError(d, stalled.Renew(d.Context()))
		err := stalled.Do(d.Context(), func(ctx context.Context) error {
			require.NoError(d, check(ctx, stalled.DB))
			stall()
			require.True(d, stalled.IsHeld(), "it has not noticed")
			require.NoError(d, check(ctx, successor.DB), "a term binds only the pool of its own database")
			require.ErrorIs(d, check(ctx, stalled.DB), lease.ErrNotHeld)
			<-ctx.Done()
			return ctx.Err()
		})
		require.ErrorIs(d, err, lease.ErrNotHeld)
		require.False(d, stalled.IsHeld())
	}
}

func checkHandOverWaits(d database) {
	holder, other := d.process("holder"), d.connect()
	// Taking a lease over updates its row, and so needs this lock.
	lockRow := func() error {
		_, err := other.Exec("SELECT FROM tarn_lease FOR NO KEY UPDATE NOWAIT")
		return err
	}
	require.NoError(d, holder.Renew(d.Context()))
	require.NoError(d, holder.Do(d.Context(), func(ctx context.Context) error {
		tx, err := holder.DB.BeginTx(ctx, nil)
		require.NoError(d, err)
		require.NoError(d, lease.Check(ctx, holder.DB, tx))
		require.ErrorContains(d, lockRow(), "could not obtain lock")
		return tx.Commit()
	}))
	require.NoError(d, lockRow())
}

func checkTermEnds(d database) {
	holder := d.process("holder")
	require.NoError(d, holder.Renew(d.Context()))
	err := holder.Do(d.Context(), func(ctx context.Context) error {
		holder.Length = time.Second
		require.NoError(d, holder.Renew(d.Context()))
		<-ctx.Done()
		return ctx.Err()
	})
	require.ErrorIs(d, err, lease.ErrNotHeld)
	require.False(d, holder.IsHeld())
}

func checkLead(d database) {
	leader, other := d.process("leader"), d.process("other")
	require.NoError(d, leader.Renew(d.Context()))
	ctx, stop := context.WithCancel(d.Context())
	defer stop()
	var whileLeading error
	leader.Lead(ctx, func(ctx context.Context) {
		whileLeading = other.Renew(d.Context())
		stop()
		<-ctx.Done()
	})
	require.ErrorIs(d, whileLeading, lease.ErrNotHeld)
	require.NoError(d, other.Renew(d.Context()))
}

func checkOutage(d database) {
	holder := d.process("holder")
	require.NoError(d, holder.Renew(d.Context()))
	d.server.Stop()
	for range 2 { // on the connection that was open, and then on none
		err := holder.Renew(d.Context())
		require.Equal(d, errs.TryAgain, errs.KindOf(err), "%v", err)
	}
	require.True(d, holder.IsHeld(), "the term runs on until its time is up")
}
