// Package lease lets one process at a time do a job, among those that share a PostgreSQL database.
//
// A holder can stall at any point, and wake to find another in its place. So time alone protects nothing:
// each term has an id, work carries it in its context, and each transaction checks it. Only the server's clock counts.
package lease

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/db/postgres"
)

// CreateTable makes the table of leases.
const CreateTable = "CREATE TABLE IF NOT EXISTS tarn_lease (name VARCHAR PRIMARY KEY, term VARCHAR NOT NULL, holder VARCHAR NOT NULL, expires TIMESTAMPTZ NOT NULL)"

// ErrNotHeld means that another process has the job, or may have.
var ErrNotHeld = errs.Conflict.Errorf("another node holds the lease")

// Lease is the right to one job. It promises that no transaction which passes Check under one term commits after the
// next term has begun. It is safe for concurrent use. A nil Lease is always held, as by a process that shares nothing.
type Lease struct {
	DB *sql.DB
	// Name is the job, and Holder is this process, for people to read.
	Name, Holder string
	Length       time.Duration

	// renewing is held for the whole of a Renew, so that two cannot each begin a term.
	renewing sync.Mutex
	// mu guards term, and is never held during a request.
	mu   sync.Mutex
	term *term
}

// term is one unbroken stretch of holding a lease. Once it has ended, it is never renewed.
type term struct {
	name, id string
	ended    context.Context
	end      context.CancelFunc
	expiry   *time.Timer
}

// termKey keeps the terms of different databases apart.
type termKey struct{ db *sql.DB }

func (l *Lease) current() *term {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.term == nil || l.term.ended.Err() != nil {
		return nil
	}
	return l.term
}

// renewSQL returns a row if the lease was free, had expired, or had this term already.
const renewSQL = `INSERT INTO tarn_lease VALUES ($1, $2, $3, clock_timestamp() + make_interval(secs => $4))
	ON CONFLICT (name) DO UPDATE SET term = excluded.term, holder = excluded.holder, expires = excluded.expires
	WHERE tarn_lease.term = excluded.term OR tarn_lease.expires < clock_timestamp() RETURNING 1`

// Renew extends this process's term, or begins one if the lease is free.
func (l *Lease) Renew(ctx context.Context) error {
	if l == nil {
		return nil
	}
	l.renewing.Lock()
	defer l.renewing.Unlock()
	asked := time.Now()
	t := l.current()
	if t == nil {
		t = &term{name: l.Name, id: uuid.NewString()}
		t.ended, t.end = context.WithCancel(context.Background())
		t.expiry = time.AfterFunc(l.Length, t.end)
	}
	err := postgres.Within(ctx, l.Length, func(ctx context.Context) error {
		return l.DB.QueryRowContext(ctx, renewSQL, l.Name, t.id, l.Holder, l.Length.Seconds()).Scan(new(int))
	})
	if errors.Is(err, sql.ErrNoRows) {
		t.end()
		return ErrNotHeld
	}
	if err != nil {
		return err
	}
	// Counted from before the request, the term ends here no later than it does on the server.
	t.expiry.Reset(l.Length - time.Since(asked))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.term = t
	return nil
}

// Keep competes for the lease until the context ends, and then gives it up.
func (l *Lease) Keep(ctx context.Context) {
	if l == nil {
		return
	}
	defer l.Release()
	for ticks := time.Tick(l.Length / 5); ; {
		_ = l.Renew(ctx) // after a failure the term runs out by itself
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// Release lets another process take over at once.
func (l *Lease) Release() {
	if l == nil {
		return
	}
	if t := l.current(); t != nil {
		t.end()
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = l.DB.ExecContext(ctx, "DELETE FROM tarn_lease WHERE name = $1 AND term = $2", l.Name, t.id) // or else it expires
	}
}

// IsHeld is what this process believes.
func (l *Lease) IsHeld() bool { return l == nil || l.current() != nil }

// Do runs work within the present term: its context ends with the term, and its transactions fail after it.
func (l *Lease) Do(ctx context.Context, work func(context.Context) error) error {
	if l == nil {
		return work(ctx)
	}
	t := l.current()
	if t == nil {
		return ErrNotHeld
	}
	within, cancel := context.WithCancel(context.WithValue(ctx, termKey{l.DB}, t))
	defer cancel()
	defer context.AfterFunc(t.ended, cancel)()
	err := work(within)
	if err != nil && t.ended.Err() != nil {
		return errors.Join(ErrNotHeld, err)
	}
	return err
}

// Lead runs work whenever this process holds the lease, until the context ends. Work runs until its own context ends.
func (l *Lease) Lead(ctx context.Context, work func(context.Context)) {
	if l == nil {
		work(ctx)
		return
	}
	var keeper sync.WaitGroup
	defer keeper.Wait()
	keeper.Go(func() { l.Keep(ctx) })
	for ticks := time.Tick(l.Length / 20); ctx.Err() == nil; {
		_ = l.Do(ctx, func(ctx context.Context) error { work(ctx); return nil })
		select {
		case <-ctx.Done():
		case <-ticks:
		}
	}
}

// Check fails if the context has a term in db that is over. Otherwise no other can begin until the transaction ends.
func Check(ctx context.Context, db *sql.DB, tx *sql.Tx) error {
	t, has := ctx.Value(termKey{db}).(*term)
	if !has {
		return nil
	}
	err := tx.QueryRowContext(ctx, "SELECT 1 FROM tarn_lease WHERE name = $1 AND term = $2 AND expires > clock_timestamp() FOR SHARE", t.name, t.id).Scan(new(int))
	if errors.Is(err, sql.ErrNoRows) {
		t.end()
		return ErrNotHeld
	}
	return err
}
