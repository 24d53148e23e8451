package catalog

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"github.com/tarnhq/tarn/internal/db/sqlite"
)

// watcher is a connection that never writes, to which SQLite reports the commits of all others, in any process.
type watcher struct {
	db *sql.DB

	// mu guards conn, and is held while it is used.
	mu   sync.Mutex
	conn *sql.Conn
}

// newWatcher may return nil, and then nothing is cached.
func newWatcher(path string) *watcher {
	db, err := sqlite.OpenReader(path)
	if err != nil {
		return nil
	}
	return &watcher{db: db}
}

func (w *watcher) close() error {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	var err error
	if w.conn != nil {
		err = w.conn.Close()
	}
	return errors.Join(err, w.db.Close())
}

// Version returns a number that changes with every commit, where the catalog can tell.
// What is read after it is true for as long as it stays the same.
func (c *Catalog) Version(ctx context.Context) (version int64, known bool) {
	w := c.watcher
	if w == nil {
		return 0, false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	// An interrupted connection would be replaced, and another's numbers do not compare.
	ctx = context.WithoutCancel(ctx)
	var err error
	if w.conn == nil {
		w.conn, err = w.db.Conn(ctx)
	}
	if err == nil {
		err = w.conn.QueryRowContext(ctx, "PRAGMA data_version").Scan(&version)
	}
	return version, err == nil
}
