// Package sqlerrors stands between database/sql and a driver, so that each error of a database gets
// its kind in one place, whether it came from connecting, a statement, a row or a commit.
//
// The driver's error stays in the chain. database/sql tests for driver.ErrBadConn with errors.Is, so it still
// discards a broken connection and tries another. Rows do not pass on their columns' types, which Tarn never asks for.
package sqlerrors

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
)

// Classifier gives a driver's error its kind, or returns it as it is.
// conn is the driver's own connection, or nil if the error came from connecting.
type Classifier func(err error, conn driver.Conn) error

// Open returns a pool whose errors have all passed through classify, except
// those of a call whose context has ended. Those have the context's error.
func Open(inner driver.Connector, classify Classifier) *sql.DB {
	return sql.OpenDB(connector{inner, classify})
}

// DriverConn is the driver's own connection, given the argument that sql.Conn.Raw passes for a pool from Open.
func DriverConn(raw any) driver.Conn { return raw.(*conn).driverConn }

func (classify Classifier) apply(ctx context.Context, err error, conn driver.Conn) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() == nil:
		return classify(err, conn)
	case errors.Is(err, ctx.Err()):
		return err
	default:
		// A driver drops the connection to stop a call, which must not pass for an outage.
		return fmt.Errorf("%w: %w", ctx.Err(), err)
	}
}

type connector struct {
	driver.Connector
	classify Classifier
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, c.classify.apply(ctx, err, nil)
	}
	return &conn{opened.(driverConn), c.classify}, nil
}

// driverConn is what the connections of both of Tarn's drivers can do.
type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
}

type conn struct {
	driverConn
	classify Classifier
}

func (c *conn) withKind(ctx context.Context, err error) error {
	return c.classify.apply(ctx, err, c.driverConn)
}

// IsValid leaves a driver without that method to reject a broken connection in ResetSession.
func (c *conn) IsValid() bool {
	validator, validates := c.driverConn.(driver.Validator)
	return !validates || validator.IsValid()
}

func (c *conn) CheckNamedValue(value *driver.NamedValue) error {
	if checker, checks := c.driverConn.(driver.NamedValueChecker); checks {
		return checker.CheckNamedValue(value)
	}
	return driver.ErrSkip
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	result, err := c.driverConn.ExecContext(ctx, query, args)
	return result, c.withKind(ctx, err)
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	result, err := c.driverConn.QueryContext(ctx, query, args)
	if err != nil {
		return nil, c.withKind(ctx, err)
	}
	return rows{result, ctx, c}, nil
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	begun, err := c.driverConn.BeginTx(ctx, options)
	if err != nil {
		return nil, c.withKind(ctx, err)
	}
	return tx{begun, ctx, c}, nil
}

func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	prepared, err := c.driverConn.PrepareContext(ctx, query)
	if err != nil {
		return nil, c.withKind(ctx, err)
	}
	return stmt{prepared.(driverStmt), c}, nil
}

type driverStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

type stmt struct {
	driverStmt
	conn *conn
}

func (s stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	result, err := s.driverStmt.ExecContext(ctx, args)
	return result, s.conn.withKind(ctx, err)
}

func (s stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	result, err := s.driverStmt.QueryContext(ctx, args)
	if err != nil {
		return nil, s.conn.withKind(ctx, err)
	}
	return rows{result, ctx, s.conn}, nil
}

type tx struct {
	inner driver.Tx
	ctx   context.Context
	conn  *conn
}

func (t tx) Commit() error   { return t.conn.withKind(t.ctx, t.inner.Commit()) }
func (t tx) Rollback() error { return t.conn.withKind(t.ctx, t.inner.Rollback()) }

type rows struct {
	driver.Rows
	ctx  context.Context
	conn *conn
}

func (r rows) Next(into []driver.Value) error {
	err := r.Rows.Next(into)
	if err == io.EOF { //nolint:errorlint // database/sql takes exactly this value for the end of the rows
		return err
	}
	return r.conn.withKind(r.ctx, err)
}

func (r rows) Close() error { return r.conn.withKind(r.ctx, r.Rows.Close()) }
