// Package lake owns a data directory: its lock, its catalog, its files, the gate
// that every change passes, and the snapshots that readers pin.
package lake

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/singleflight"

	"github.com/tarnhq/tarn/internal/base/cache"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/db/postgres"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/filecache"
	"github.com/tarnhq/tarn/internal/storage/verified"
	"github.com/tarnhq/tarn/internal/storage/wal"
)

// Options says how to open a lake. Only Directory is required.
type Options struct {
	Directory string
	Storage   Storage
	Metrics   *meter.Registry
	// CatalogURL, if set, is a PostgreSQL database to share with other nodes, each of which has this long a Lease.
	CatalogURL string
	Lease      time.Duration
	// WithoutCatalog leaves the catalog closed, for the commands that make a new one.
	WithoutCatalog bool
	// Inspect writes nothing to the catalog.
	Inspect bool
	// Files and SQLiteVFS replace the file system, in tests.
	Files     vfs.FS
	SQLiteVFS string
}

// Lake is an open data directory. It is safe for concurrent use, and promises three things.
//
//  1. No other process has the directory, from Open until Close.
//  2. Every change to the catalog is one transaction, made through the gate by Commit or Update.
//  3. Nothing that a pinned snapshot holds, and no file that awaits its commit, is reported as free to delete.
//
// Lake has no lock of its own: the gate, pins, uploads and node each have theirs. One that is taken while another is
// held comes later in the order node.mu, pins.choosing, the gate. pins.mu and uploads.mu are only ever taken last.
type Lake struct {
	catalogReads

	directory Directory
	fs        vfs.FS
	store     blob.Store
	// catalog is changed only through the gate, by Commit and Update.
	catalog     *catalog.Catalog
	lock        *flock.Flock
	gate        *gate
	pins        pins
	uploads     uploads
	keyChoosers sync.Map // a *layout.KeyChooser by table id
	// verified knows which files on this machine are intact. unsavedChecksums are those of blocks, by key, that the disk had no room for.
	verified         *verified.Files
	unsavedChecksums sync.Map
	// hashings are the readings of whole files that callers share. mismatches has when a file in the bucket was found damaged, by key.
	hashings   singleflight.Group
	mismatches *cache.Cache[string, time.Time]
	// node is nil unless the catalog is shared.
	node       *node
	catalogURL string
	// remote and cache are nil unless the files are in a bucket.
	remote blob.Remote
	cache  *filecache.Cache
}

// Open takes the directory's lock, and creates the lake if there is none.
func Open(ctx context.Context, options Options) (*Lake, error) {
	l := &Lake{fs: options.Files, gate: newGate(options.Metrics), uploads: uploads{keys: map[string]bool{}}, catalogURL: options.CatalogURL}
	if l.fs == nil {
		l.fs = vfs.OS{}
	}
	var err error
	if l.directory, err = MakeDirectory(l.fs, options.Directory); err != nil {
		return nil, fmt.Errorf("creating the data directory: %w", err)
	}
	if l.lock, err = l.directory.lock(); err != nil {
		return nil, err
	}
	if err := l.open(ctx, options); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *Lake) open(ctx context.Context, options Options) (err error) {
	// This comes before any change, since an upgrade of the catalog or a repair could not be undone.
	if err := wal.CheckVersions(l.directory.WAL()); err != nil {
		return err
	}
	if err := l.directory.prepare(l.fs); err != nil {
		return err
	}
	if err := l.openStore(options); err != nil {
		return err
	}
	if err := l.claimDirectory(); err != nil {
		return err
	}
	if options.WithoutCatalog {
		return nil
	}
	if _, err := os.Stat(l.directory.RestoreMark()); err == nil {
		return fmt.Errorf("a restore into %s did not finish; run `tarn restore` again", l.directory)
	}
	if l.IsShared() {
		err = l.openCatalog(ctx, options)
	} else {
		err = l.directory.WithReserve(func() error { return l.openCatalog(ctx, options) })
	}
	if errs.KindOf(err) == errs.Damaged {
		return fmt.Errorf("%w; %s", err, CatalogRemedy)
	}
	if err != nil || !l.IsShared() {
		return err
	}
	return l.join(ctx, options.Lease)
}

func (l *Lake) openCatalog(ctx context.Context, options Options) (err error) {
	defer func() {
		if err != nil && l.catalog != nil {
			err = errors.Join(err, l.catalog.Close())
			l.catalog = nil
		}
	}()
	// Opening SQLite would create its file.
	_, statErr := os.Stat(l.directory.Catalog())
	if statErr != nil && !l.IsShared() {
		if err := l.checkEmpty(ctx); err != nil {
			return err
		}
	}
	if l.catalog, err = l.connectCatalog(ctx, options.SQLiteVFS); err != nil {
		return err
	}
	l.catalogReads = l.catalog
	exists, err := l.catalog.Exists(ctx)
	switch {
	case err != nil:
		return err
	case exists && options.Inspect:
		return l.inspectCatalog(ctx)
	case exists:
		return l.adoptCatalog(ctx)
	}
	// Another node may have created the catalog and written files since this one looked.
	if err := l.checkEmpty(ctx); err != nil {
		if exists, _ := l.catalog.Exists(ctx); !exists {
			return err
		}
	}
	if err := l.catalog.Create(ctx, l.store.Root()); err != nil {
		return err
	}
	if !l.IsShared() {
		return l.directory.raiseFormat(l.fs)
	}
	// Create does nothing if another node came first, and that one may have been given other files.
	return l.adoptCatalog(ctx)
}

// connectCatalog opens the catalog as it is, without creating or checking it.
func (l *Lake) connectCatalog(ctx context.Context, sqliteVFS string) (*catalog.Catalog, error) {
	if l.IsShared() {
		return catalog.OpenPostgres(ctx, l.catalogURL)
	}
	return catalog.OpenSQLite(ctx, l.directory.Catalog(), sqliteVFS)
}

// Directory is the data directory, whose lock this process holds.
func (l *Lake) Directory() Directory { return l.directory }

// FS is the file system through which everything durable in the directory is written.
func (l *Lake) FS() vfs.FS { return l.fs }

// Store holds the data files, in the directory or in a bucket.
func (l *Lake) Store() blob.Store { return l.store }

// IsShared reports that the catalog is in PostgreSQL.
func (l *Lake) IsShared() bool { return l.catalogURL != "" }

// CatalogLocation is for messages.
func (l *Lake) CatalogLocation() string {
	if l.IsShared() {
		return postgres.Describe(l.catalogURL)
	}
	return l.directory.Catalog()
}

// CatalogRemedy is what to do about a catalog that is lost or damaged.
const CatalogRemedy = "with Tarn stopped, run `tarn repair rebuild-catalog` to make a new one from the data files"

// checkEmpty keeps a new catalog from hiding the data of one that was lost.
func (l *Lake) checkEmpty(ctx context.Context) error {
	hasData, err := l.HasData(ctx)
	if err == nil && hasData {
		err = errs.Damaged.Errorf("the catalog %s is missing or empty, but the lake holds data", l.CatalogLocation())
	}
	return err
}

// HasData reports that there is a data file or a segment of the write-ahead log.
func (l *Lake) HasData(ctx context.Context) (bool, error) {
	for _, err := range l.store.List(ctx) {
		return true, err
	}
	segments, err := os.ReadDir(l.directory.WAL())
	return len(segments) > 0, err
}

// Close releases the catalog and the lock.
func (l *Lake) Close() error {
	var err error
	l.leave()
	if l.catalog != nil {
		err = l.catalog.Close()
	}
	l.removeInspected()
	l.closeStore()
	return errors.Join(err, l.lock.Close())
}
