// Package sqlite opens SQLite files in the one way that Tarn uses them: durable, with one writer and a few readers.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"

	"modernc.org/sqlite"

	"github.com/tarnhq/tarn/internal/db/sqlerrors"
)

// readerConnections bounds the look-ups that run at once.
const readerConnections = 4

// Open opens or creates a file. sqliteVFS is empty but in tests, where it names a
// registered file system; those have no shared memory, so one connection serves all.
func Open(ctx context.Context, path, sqliteVFS string) (writer, reader *sql.DB, err error) {
	settings := url.Values{"_txlock": {"immediate"}, "_pragma": {
		"busy_timeout(10000)",
		"foreign_keys(ON)",
		"synchronous(FULL)", // the write-ahead log is trimmed as soon as a commit returns
		"fullfsync(ON)",     // macOS otherwise leaves the write in the drive's cache
		"journal_size_limit(4194304)",
	}}
	if sqliteVFS != "" {
		settings.Set("vfs", sqliteVFS)
		settings.Add("_pragma", "locking_mode(EXCLUSIVE)")
	}
	if writer, err = openPool(path, settings, 1); err != nil {
		return nil, nil, err
	}
	reader = writer
	err = useWAL(ctx, writer)
	if err == nil && sqliteVFS == "" {
		reader, err = OpenReader(path)
	}
	if err != nil {
		return nil, nil, errors.Join(err, writer.Close())
	}
	return writer, reader, nil
}

// OpenReader opens a file for queries alone.
func OpenReader(path string) (*sql.DB, error) {
	return openPool(path, url.Values{"_pragma": {"busy_timeout(10000)", "query_only(ON)"}}, readerConnections)
}

func openPool(path string, settings url.Values, connections int) (*sql.DB, error) {
	connector, err := sqlite.NewConnector(fileURL(path, settings))
	if err != nil {
		return nil, err
	}
	db := sqlerrors.Open(connector, classify)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db, nil
}

// useWAL keeps readers, ours and DuckDB's, from blocking commits.
func useWAL(ctx context.Context, db *sql.DB) error {
	// auto_vacuum takes effect only in a new file. It lets freed pages return to the disk.
	var pages int
	if err := db.QueryRowContext(ctx, "PRAGMA page_count").Scan(&pages); err != nil {
		return err
	}
	if pages == 0 {
		if _, err := db.ExecContext(ctx, "PRAGMA auto_vacuum = INCREMENTAL"); err != nil {
			return err
		}
	}
	var mode string
	if err := db.QueryRowContext(ctx, "PRAGMA journal_mode = WAL").Scan(&mode); err != nil {
		return err
	}
	if mode != "wal" {
		return errors.New("this file system does not support SQLite's WAL mode; use a local disk")
	}
	return nil
}

func fileURL(path string, settings url.Values) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: settings.Encode()}).String()
}

// Copy writes a database as it is at one moment to a new file, while commits go on.
func Copy(ctx context.Context, db *sql.DB, path string) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(raw any) error {
		source := sqlerrors.DriverConn(raw).(interface {
			NewBackup(string) (*sqlite.Backup, error)
		})
		backup, err := source.NewBackup(fileURL(path, nil))
		if err != nil {
			return err
		}
		_, err = backup.Step(-1)
		return classify(errors.Join(err, backup.Finish()), nil)
	})
}
