package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/db/lease"
	"github.com/tarnhq/tarn/internal/db/postgres"
)

// Tx is a write transaction. It remembers its first error and skips all that follows, so a change reads as a list
// of statements, and that error then takes the place of whatever the callback returns. It is for the callback's
// goroutine alone. Every other writer waits while it is open, so the callback must not touch a file or the network.
type Tx struct {
	ctx context.Context
	sql *sql.Tx
	err error

	shared bool
	// unsent are rows for PostgreSQL, by table, which go together before the next statement.
	unsent map[string][][]any
}

// ErrUnknownOutcome means that the connection failed during a commit, which may have happened.
var ErrUnknownOutcome = errs.TryAgain.Errorf("the reply to a commit was lost")

// Update runs a transaction that makes no snapshot.
func (c *Catalog) Update(ctx context.Context, update func(*Tx) error) error {
	// A transaction is short, and one cancelled while it commits would have an unknown outcome.
	ctx = context.WithoutCancel(ctx)
	return c.within(ctx, postgres.TransactionTimeout, func(ctx context.Context) error { return c.transact(ctx, update) })
}

// within bounds work on a catalog in PostgreSQL, whose server can go silent.
func (c *Catalog) within(ctx context.Context, limit time.Duration, work func(context.Context) error) error {
	if !c.shared {
		return work(ctx)
	}
	return postgres.Within(ctx, limit, work)
}

func (c *Catalog) transact(ctx context.Context, update func(*Tx) error) error {
	tx := &Tx{ctx: ctx, shared: c.shared}
	if c.shared {
		tx.sql, tx.err = postgres.Begin(ctx, c.writer)
	} else {
		tx.sql, tx.err = c.writer.BeginTx(ctx, nil)
	}
	if tx.err == nil {
		defer func() { _ = tx.sql.Rollback() }() // after Commit it does nothing
		tx.err = lease.Check(ctx, c.reader, tx.sql)
	}
	tx.openGuard()
	if tx.err == nil {
		if err := update(tx); err != nil && tx.err == nil {
			return err
		}
	}
	tx.closeGuard()
	tx.flush()
	if tx.err == nil {
		tx.err = tx.sql.Commit()
		if tx.err != nil && c.shared {
			tx.err = fmt.Errorf("%w: %w", ErrUnknownOutcome, tx.err)
		}
	}
	if tx.err != nil {
		return fmt.Errorf("writing the catalog: %w", tx.err)
	}
	return nil
}

func (tx *Tx) flush() {
	for table, rows := range tx.unsent {
		if tx.err == nil {
			tx.err = postgres.Insert(tx.ctx, tx.sql, table, rows)
		}
	}
	tx.unsent = nil
}

// exec returns the number of rows changed.
func (tx *Tx) exec(query string, args ...any) int64 {
	tx.flush()
	if tx.err != nil {
		return 0
	}
	var result sql.Result
	result, tx.err = tx.sql.ExecContext(tx.ctx, query, args...)
	if tx.err != nil {
		return 0
	}
	changed, _ := result.RowsAffected() // only statements that change no rows lack a count
	return changed
}

// insert adds a row that has a value for every column.
func (tx *Tx) insert(table string, values ...any) {
	if !tx.shared {
		tx.exec(insertSQL(table, len(values)), values...)
		return
	}
	if tx.unsent == nil {
		tx.unsent = map[string][][]any{}
	}
	tx.unsent[table] = append(tx.unsent[table], values)
}

func insertSQL(table string, columns int) string {
	return "INSERT INTO " + table + " VALUES " + postgres.Placeholders(0, columns)
}

// get scans the first row of a query, and reports whether there was one.
func (tx *Tx) get(query string, args []any, into ...any) bool {
	tx.flush()
	if tx.err != nil {
		return false
	}
	err := tx.sql.QueryRowContext(tx.ctx, query, args...).Scan(into...)
	if !errors.Is(err, sql.ErrNoRows) {
		tx.err = err
	}
	return err == nil
}

// collectInTx is collect inside a transaction.
func collectInTx[T any](tx *Tx, fields func(*T) []any, query string, args ...any) (all []T) {
	tx.flush()
	if tx.err == nil {
		all, tx.err = collect(tx.ctx, tx.sql, fields, query, args...)
	}
	return all
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// collect scans every row of a query into the fields that fields returns.
func collect[T any](ctx context.Context, db querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	result, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	var all []T
	for result.Next() {
		var item T
		if err := result.Scan(fields(&item)...); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, result.Err()
}
