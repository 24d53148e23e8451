// Package store is the database of application state, which is never in the lake's catalog.
// Its SQL keeps to what SQLite and PostgreSQL share: $1 parameters, TEXT and BIGINT.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"

	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/db/lease"
	"github.com/tarnhq/tarn/internal/db/postgres"
	"github.com/tarnhq/tarn/internal/db/sqlite"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is safe for concurrent use. Reads run side by side, outside any transaction. Every write goes through Change,
// which runs one transaction at a time among all the processes that share the database.
type Store struct {
	writer, reader *sql.DB
	// shared says that the database is PostgreSQL, which other processes may use too.
	shared bool
}

// OpenEither opens PostgreSQL if there is a URL, and else the file. The file's directory is made either way.
func OpenEither(ctx context.Context, url, path string) (*Store, error) {
	if url == "" {
		return Open(ctx, path)
	}
	if err := MakeDirectory(vfs.OS{}, path); err != nil {
		return nil, err
	}
	return OpenPostgres(ctx, url)
}

// Open opens or creates the SQLite file, and migrates it.
func Open(ctx context.Context, path string) (*Store, error) {
	if err := MakeDirectory(vfs.OS{}, path); err != nil {
		return nil, err
	}
	writer, reader, err := sqlite.Open(ctx, path, "")
	if err != nil {
		return nil, fmt.Errorf("opening the control database %s: %w", path, err)
	}
	s := &Store{writer: writer, reader: reader}
	if err := s.migrate(ctx, goose.DialectSQLite3); err != nil {
		return nil, errors.Join(fmt.Errorf("the control database %s: %w", path, err), s.Close())
	}
	return s, nil
}

// MakeDirectory makes the file's directory. That holds secrets, so the group that may read the lake may not read it.
func MakeDirectory(files vfs.FS, path string) error {
	dir := filepath.Dir(path)
	if err := vfs.EnsureDir(files, filepath.Dir(dir), dir); err != nil {
		return err
	}
	return os.Chmod(dir, 0o700)
}

func (s *Store) migrate(ctx context.Context, dialect goose.Dialect) error {
	files, _ := fs.Sub(migrations, "migrations") // the name is valid
	provider, err := goose.NewProvider(dialect, s.writer, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	current, newest, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return err
	case current > newest:
		return fmt.Errorf("it has version %d, and this Tarn reads up to version %d; upgrade Tarn", current, newest)
	case current < newest:
		_, err = provider.Up(ctx)
	}
	return err
}

// Close releases the database.
func (s *Store) Close() error { return errors.Join(s.reader.Close(), s.writer.Close()) }

// QueryContext reads outside any transaction.
func (s *Store) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return s.reader.QueryContext(ctx, query, args...)
}

// Tx is a transaction. Only one runs at a time, among all processes, so it must be short.
type Tx struct{ *sql.Tx }

// Change commits what work did, durably, unless it fails.
func (s *Store) Change(ctx context.Context, work func(Tx) error) error {
	tx, err := s.begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it only fails after a commit
	if err := lease.Check(ctx, s.reader, tx); err != nil {
		return err
	}
	if err := work(Tx{tx}); err != nil {
		return err
	}
	return tx.Commit()
}

func (s *Store) begin(ctx context.Context) (*sql.Tx, error) {
	if s.shared {
		return postgres.Begin(ctx, s.writer)
	}
	return s.writer.BeginTx(ctx, nil)
}

// Do runs a statement, and returns how many rows it changed.
func (tx Tx) Do(ctx context.Context, statement string, args ...any) (int64, error) {
	result, err := tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
