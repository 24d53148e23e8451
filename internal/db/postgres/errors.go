package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// SQLSTATE codes, and the prefixes of their classes.
const (
	connectionException   = "08"
	insufficientResources = "53"
	serverShutdown        = "57P"
	badCharacter          = "22021"
	dataCorrupted         = "XX001"
	indexCorrupted        = "XX002"
)

// classify is the sqlerrors.Classifier of every connection.
func classify(err error, conn driver.Conn) error {
	var code string
	if failure, fromServer := errors.AsType[*pgconn.PgError](err); fromServer {
		code = failure.Code
	}
	switch {
	case code == badCharacter:
		return errs.BadInput.Errorf("a name or an id holds a NUL character, or is not UTF-8")
	case code == dataCorrupted, code == indexCorrupted:
		return errs.Damaged.Wrap(err)
	case strings.HasPrefix(code, connectionException), strings.HasPrefix(code, insufficientResources), strings.HasPrefix(code, serverShutdown):
		return errs.TryAgain.Wrap(err)
	case conn == nil && code != "":
		return err // the server is up, and refuses this password or this database
	case conn == nil, errors.Is(err, driver.ErrBadConn), conn.(*stdlib.Conn).Conn().IsClosed():
		// pgx closes a connection after any failure of the network, and when the server ends the session.
		return errs.TryAgain.Wrap(err)
	default:
		return err
	}
}

// Within runs work under a time limit of Tarn's own, since a server that has gone silent would hold it until TCP
// gives up. Reaching that limit is an outage. The caller's deadline or cancellation keeps its kind.
func Within(ctx context.Context, limit time.Duration, work func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := work(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return errs.TryAgain.Errorf("PostgreSQL did not reply within %s: %w", limit, err)
	}
	return err
}
