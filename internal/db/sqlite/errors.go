package sqlite

import (
	"database/sql/driver"
	"errors"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// primaryCode is SQLite's result code without its extension, or SQLITE_OK for an error that is not SQLite's.
func primaryCode(err error) int {
	if failure, fromSQLite := errors.AsType[*sqlite.Error](err); fromSQLite {
		return failure.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}

// classify is the sqlerrors.Classifier of every connection.
func classify(err error, _ driver.Conn) error {
	switch primaryCode(err) {
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return errs.Damaged.Wrap(err)
	default:
		return err
	}
}

// IsStorageFault reports that SQLite could not make or write a file, which is how a full disk shows.
func IsStorageFault(err error) bool {
	switch primaryCode(err) {
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN:
		return true
	default:
		return false
	}
}
