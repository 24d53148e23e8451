package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/db/lease"
	"github.com/tarnhq/tarn/internal/db/postgres"
)

// postgresSchema keeps application state apart from a catalog in the same database.
const postgresSchema = "tarn_control"

// OpenPostgres opens or creates a store that several processes share, and migrates it.
func OpenPostgres(ctx context.Context, url string) (*Store, error) {
	writer, reader, err := postgres.Open(ctx, url, postgresSchema)
	if err != nil {
		return nil, fmt.Errorf("opening the control database %s: %w", postgres.Describe(url), err)
	}
	s := &Store{writer: writer, reader: reader, shared: true}
	if err := s.prepareShared(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("the control database %s: %w", postgres.Describe(url), err), s.Close())
	}
	return s, nil
}

// prepareShared creates and migrates the schema under an advisory lock, since several nodes may start together.
func (s *Store) prepareShared(ctx context.Context) error {
	lock, err := s.reader.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Rollback() }() // it holds only the lock
	if _, err := lock.ExecContext(ctx, "SELECT set_config('idle_in_transaction_session_timeout', '1min', true), pg_advisory_xact_lock(1952543343)"); err != nil {
		return err
	}
	// An administrator may have made the schema for a role that cannot.
	_, err = s.writer.ExecContext(ctx, "DO $$ BEGIN IF current_schema() IS NULL THEN CREATE SCHEMA "+postgresSchema+"; END IF; END $$; "+lease.CreateTable)
	if err != nil {
		return err
	}
	return s.migrate(ctx, goose.DialectPostgres)
}

// Lease returns the right to a job, which is always held unless the store is shared.
func (s *Store) Lease(job, holder string, length time.Duration) *lease.Lease {
	if !s.shared {
		return nil
	}
	return &lease.Lease{DB: s.reader, Name: job, Holder: holder, Length: length}
}

// CopyFrom fills a PostgreSQL store from an SQLite one, all or nothing. It replaces only an earlier copy for the same lake.
func (s *Store) CopyFrom(ctx context.Context, from *Store, lakeID string) (copied int64, err error) {
	// In the order of their creation, a table comes after those that it refers to.
	tables, err := Collect(ctx, from, Only[string], `SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'goose%' AND name NOT LIKE 'sqlite%' ORDER BY rowid`)
	if err != nil {
		return 0, err
	}
	err = s.Change(ctx, func(tx Tx) error {
		if err := tx.deleteEarlierCopy(ctx, tables, lakeID); err != nil {
			return err
		}
		for _, table := range tables {
			err := postgres.EachBatch(ctx, from.reader, "SELECT * FROM "+table, func(batch [][]any) error {
				copied += int64(len(batch))
				return postgres.Insert(ctx, tx.Tx, table, batch)
			})
			if err != nil {
				return err
			}
		}
		return tx.Audit(ctx, access.AllTenants, "lake.migrate", lakeID)
	})
	return copied, err
}

// deleteEarlierCopy empties the tables. It fails if they have rows that did not come from a migration of this lake.
func (tx Tx) deleteEarlierCopy(ctx context.Context, tables []string, lakeID string) error {
	_, isOwn, err := First(ctx, tx, Only[int], "SELECT 1 FROM audit WHERE action = 'lake.migrate' AND target = $1", lakeID)
	if err != nil {
		return err
	}
	for _, table := range slices.Backward(tables) {
		removed, err := tx.Do(ctx, "DELETE FROM "+table)
		if err != nil {
			return err
		}
		if removed > 0 && !isOwn {
			return errs.Conflict.Errorf("the control database in PostgreSQL is in use; migrate into an empty one")
		}
	}
	return nil
}
