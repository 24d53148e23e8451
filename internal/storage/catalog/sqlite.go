package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/db/sqlite"
)

// OpenSQLite opens or creates a catalog file. sqliteVFS is as in sqlite.Open.
func OpenSQLite(ctx context.Context, path, sqliteVFS string) (*Catalog, error) {
	writer, reader, err := sqlite.Open(ctx, path, sqliteVFS)
	if err != nil {
		return nil, fmt.Errorf("opening the catalog %s: %w", path, err)
	}
	c := &Catalog{Location: path, writer: writer, reader: reader}
	if sqliteVFS == "" {
		c.watcher = newWatcher(path)
	}
	return c, nil
}

// Shrink returns some free pages to the disk and empties the journal, and reports whether
// more pages are free. A reader that holds the journal makes it wait for the next time.
func (c *Catalog) Shrink(ctx context.Context) (more bool, err error) {
	const pagesPerStep = 2000
	if c.shared {
		return false, nil // autovacuum does it
	}
	conn, err := c.writer.Conn(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	var free int
	if err := conn.QueryRowContext(ctx, "PRAGMA freelist_count").Scan(&free); err != nil {
		return false, err
	}
	// It frees a page for each row that is fetched.
	_, err = collect(context.WithoutCancel(ctx), conn, func(*struct{}) []any { return nil }, fmt.Sprintf("PRAGMA incremental_vacuum(%d)", pagesPerStep))
	_, checkpointErr := conn.ExecContext(context.WithoutCancel(ctx), "PRAGMA busy_timeout = 20; PRAGMA wal_checkpoint(TRUNCATE)")
	_, restoreErr := conn.ExecContext(context.WithoutCancel(ctx), "PRAGMA busy_timeout = 10000")
	return free > pagesPerStep && err == nil, errors.Join(err, checkpointErr, restoreErr)
}

// CopyTo writes the catalog as it is at one moment to a new file, while commits go on.
func (c *Catalog) CopyTo(ctx context.Context, path string) error {
	return sqlite.Copy(ctx, c.reader, path)
}

// CloseAsOneFile is Close for a copy. Readers of the file then need no journal beside it, so it can be on a read-only disk.
func (c *Catalog) CloseAsOneFile(ctx context.Context) error {
	err := errors.Join(c.watcher.close(), c.reader.Close())
	if err == nil {
		_, err = c.writer.ExecContext(ctx, "PRAGMA journal_mode = DELETE")
	}
	return errors.Join(err, c.writer.Close())
}

// CheckIntegrity has SQLite check its own structure.
func (c *Catalog) CheckIntegrity(ctx context.Context) error {
	if c.shared {
		return nil
	}
	var verdict string
	err := c.reader.QueryRowContext(ctx, "PRAGMA integrity_check(1)").Scan(&verdict)
	if err != nil || verdict == "ok" {
		return err
	}
	return errs.Damaged.Errorf("%s", verdict)
}
