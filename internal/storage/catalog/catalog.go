// Package catalog reads and writes a DuckLake 1.0 catalog, and Tarn's own tables beside it.
//
// It is in SQLite, for one process, or in PostgreSQL, for many.
package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/table/schema"
)

const (
	duckLakeVersion = "1.0"
	// author marks the snapshots that Tarn made.
	author = "tarn"
)

// Catalog is one lake's metadata. It is safe for concurrent use, and has no lock of its own.
//
// A change is one transaction, which is durable when it returns and leaves no trace if it fails. Transactions run one
// at a time: the writer pool has a single connection, and in PostgreSQL each also takes an advisory lock, which extends
// that across processes. Reads use another pool and wait for none of them. Two reads may have a commit between them,
// so those that must agree name a snapshot, whose content never changes.
type Catalog struct {
	// Location is for messages, and holds no password.
	Location string

	writer, reader *sql.DB
	// shared means PostgreSQL.
	shared bool
	// watcher is nil unless the catalog is SQLite on the real file system.
	watcher   *watcher
	lastRange atomic.Pointer[snapshotRange]
}

// Close releases the connections. The writer goes last, so that it folds the journal into the file.
func (c *Catalog) Close() error {
	return errors.Join(c.watcher.close(), c.reader.Close(), c.writer.Close())
}

// Exists reports whether the catalog has been created.
func (c *Catalog) Exists(ctx context.Context) (bool, error) {
	return c.hasTable(ctx, "ducklake_metadata")
}

func hasTableSQL(shared bool) string {
	if shared {
		return "SELECT EXISTS (SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = $1)"
	}
	return "SELECT EXISTS (SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = $1)"
}

func (c *Catalog) hasTable(ctx context.Context, name string) (has bool, err error) {
	err = c.reader.QueryRowContext(ctx, hasTableSQL(c.shared), name).Scan(&has)
	return has, err
}

// Create writes an empty catalog that has the default tenant, unless another process just has.
func (c *Catalog) Create(ctx context.Context, dataPath string) error {
	return c.Update(ctx, func(tx *Tx) error {
		var exists bool
		tx.get(hasTableSQL(c.shared), []any{"ducklake_metadata"}, &exists)
		if exists {
			return nil
		}
		for _, statement := range creationStatements(c.shared) {
			tx.exec(statement)
		}
		for _, entry := range [][2]string{
			{"version", duckLakeVersion}, {"created_by", "Tarn"}, {"data_path", dataPath}, {"encrypted", "false"},
		} {
			tx.insert("ducklake_metadata", entry[0], entry[1], nil, nil)
		}
		tx.insert("tarn_metadata", "format", strconv.Itoa(Format))
		tx.Set(lakeIDKey, uuid.NewString())
		tx.NewEpoch()
		tx.SetSwept(time.Now())

		// As in DuckDB's own catalogs, snapshot 0 holds only the schema main.
		first := &Change{Tx: tx}
		schemaID := first.createSchema(schema.DefaultTenant)
		first.writeSnapshot()
		second := first.following()
		second.createTables(schema.DefaultTenant, schemaID)
		second.writeSnapshot()
		return nil
	})
}

func (c *Catalog) setting(ctx context.Context, key string) (value string, err error) {
	err = c.reader.QueryRowContext(ctx, `SELECT "value" FROM ducklake_metadata WHERE "key" = $1 AND "scope" IS NULL`, key).Scan(&value)
	if err != nil {
		return "", fmt.Errorf("reading the catalog's %s: %w", key, err)
	}
	return value, nil
}
