// Package postgres opens PostgreSQL in the one way that Tarn uses it: durable, with one writing transaction at a time among all processes.
package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tarnhq/tarn/internal/db/sqlerrors"
)

const (
	readerConnections = 6
	connectTimeout    = 5 * time.Second
	// TransactionTimeout ends a transaction that a silent server would hold for ever.
	TransactionTimeout = time.Minute
)

// Check says why a connection string cannot be used, without quoting it, since it may hold a password.
func Check(url string) error {
	if _, err := pgx.ParseConfig(url); err != nil {
		return errors.New("it is not a PostgreSQL connection string, such as postgres://tarn:PASSWORD@db.example.com/tarn")
	}
	return nil
}

// Describe names the server and the database, for messages.
func Describe(url string) string {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return "PostgreSQL"
	}
	return "postgres://" + net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))) + "/" + config.Database
}

// Open connects. If schema is set, unqualified names are in it. Every error of the two pools has its kind: an outage is errs.TryAgain.
func Open(ctx context.Context, url, schema string) (writer, reader *sql.DB, err error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, nil, Check(url)
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	config.RuntimeParams["application_name"] = "tarn"
	if schema != "" {
		config.RuntimeParams["search_path"] = schema
	}
	pool := func(connections int) *sql.DB {
		db := sqlerrors.Open(stdlib.GetConnector(*config), classify)
		db.SetMaxOpenConns(connections)
		db.SetMaxIdleConns(connections)
		return db
	}
	writer, reader = pool(1), pool(readerConnections)
	var encoding string
	err = writer.QueryRowContext(ctx, "SHOW server_encoding").Scan(&encoding)
	if err == nil && encoding != "UTF8" {
		err = fmt.Errorf("the database's encoding is %s, and must be UTF8", encoding)
	}
	if err != nil {
		return nil, nil, errors.Join(err, writer.Close(), reader.Close())
	}
	return writer, reader, nil
}

// enter waits for the schema's lock. The server ends a transaction whose process stalls, which frees the lock
// for the others, and it syncs the commit even if its own default is not to. tarn.writing passes the catalog's
// triggers. Each setting ends with the transaction, so none reaches a pooler's next client.
const enter = `SELECT set_config('idle_in_transaction_session_timeout', '5s', true),
	set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true),
	set_config('tarn.writing', 'on', true),
	pg_advisory_xact_lock(1952543342, hashtext(coalesce(current_schema(), '')))`

// Begin starts a transaction that sees all earlier ones, and has no other beside it.
func Begin(ctx context.Context, db *sql.DB) (*sql.Tx, error) {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return nil, err
	}
	if _, err := tx.ExecContext(ctx, enter); err != nil {
		_ = tx.Rollback()
		return nil, err
	}
	return tx, nil
}

// maxParameters is half of what the protocol allows.
const maxParameters = 32_000

// Insert adds rows that have a value for every column, in few round trips.
func Insert(ctx context.Context, tx *sql.Tx, table string, rows [][]any) error {
	for len(rows) > 0 {
		// Powers of two keep the statements that the server prepares few.
		n := 1
		for 2*n <= len(rows) && 2*n*len(rows[0]) <= maxParameters {
			n *= 2
		}
		if len(rows) <= 64 {
			n = len(rows)
		}
		var args []any
		tuples := make([]string, n)
		for i, row := range rows[:n] {
			tuples[i] = Placeholders(len(args), len(row))
			args = append(args, row...)
		}
		if _, err := tx.ExecContext(ctx, "INSERT INTO "+table+" VALUES "+strings.Join(tuples, ", "), args...); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

// Placeholders is a tuple of count parameters that come after some others.
func Placeholders(after, count int) string {
	names := make([]string, count)
	for i := range names {
		names[i] = "$" + strconv.Itoa(after+i+1)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// EachBatch hands over the rows of a query, some hundreds at a time, as the driver gives their values.
func EachBatch(ctx context.Context, from *sql.DB, query string, visit func([][]any) error) error {
	const batchRows = 512
	result, err := from.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer result.Close()
	columns, err := result.Columns()
	var batch [][]any
	for err == nil && result.Next() {
		row := make([]any, len(columns))
		targets := make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		err = result.Scan(targets...)
		batch = append(batch, row)
		if err == nil && len(batch) == batchRows {
			err = visit(batch)
			batch = nil
		}
	}
	if err := errors.Join(err, result.Err()); err != nil {
		return err
	}
	return visit(batch)
}
