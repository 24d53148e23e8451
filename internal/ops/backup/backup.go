package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
)

var errShared = errs.BadInput.Errorf("this is for a lake whose catalog is in SQLite; back up PostgreSQL and the bucket with their own tools")

// lockName also marks a directory as a backup's, before it has a manifest.
const lockName = "tarn-backup.lock"

type backer struct {
	lake    *lake.Lake
	store   blob.Store
	staging string
	// had is what the backup before lists.
	had     map[string]entry
	next    manifest
	summary Summary
}

// Write makes a directory hold the lake with every record acknowledged so far, in place of the
// backup that it held. It copies only the files that are not there yet.
func Write(ctx context.Context, l *lake.Lake, writer *writer.Writer, directory string) (Summary, error) {
	if l.IsShared() {
		return Summary{}, errShared
	}
	b := &backer{lake: l, next: manifest{Format: catalog.Format, Time: time.Now().UTC()}, had: map[string]entry{}}
	lock, err := b.open(directory)
	if err != nil {
		return b.summary, err
	}
	defer lock.Close()
	if err := writer.Flush(ctx); err != nil {
		return b.summary, fmt.Errorf("flushing before the backup: %w", err)
	}
	// The pin keeps this snapshot and all later ones, among which is the newest of the catalog's copy.
	pin, err := l.Pin(ctx, lake.Newest)
	if err != nil {
		return b.summary, err
	}
	defer pin.Release()
	if err := b.write(ctx); err != nil {
		return b.summary, err
	}
	b.summary.describe(b.next)
	return b.summary, b.prune(ctx)
}

func (b *backer) open(directory string) (*flock.Flock, error) {
	if !filepath.IsAbs(directory) {
		return nil, errs.BadInput.Errorf("the backup's directory must be an absolute path on the server, not %q", directory)
	}
	if isWithin(directory, string(b.lake.Directory())) {
		return nil, errs.BadInput.Errorf("%s is inside the data directory; a backup belongs elsewhere, best on another disk", directory)
	}
	made, err := lake.MakeDirectory(b.lake.FS(), directory)
	if err != nil {
		return nil, errs.BadInput.Wrap(err)
	}
	root := string(made)
	entries, err := os.ReadDir(root)
	if err != nil {
		return nil, errs.BadInput.Wrap(err)
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "lost+found" })
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == lockName }) {
		return nil, errs.BadInput.Errorf("%s holds other files; give the backup a directory of its own", root)
	}
	lock := flock.New(filepath.Join(root, lockName), flock.SetPermissions(vfs.FileMode))
	if locked, err := lock.TryLock(); !locked {
		return nil, errors.Join(errs.BadInput.Errorf("another backup is writing to %s; wait for it to end", root), err)
	}
	b.summary.Directory, b.staging = root, filepath.Join(root, "staging")
	if err = vfs.EnsureDir(b.lake.FS(), root, b.staging); err == nil {
		b.store, err = blob.OpenDirectory(b.lake.FS(), root, b.staging)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// isWithin follows the links in as much of path as exists.
func isWithin(path, directory string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return strings.HasPrefix(resolved+"/", directory+"/")
		}
	}
	return false
}

func (b *backer) write(ctx context.Context) error {
	const copyName = "ducklake.sqlite"
	defer os.Remove(filepath.Join(b.staging, copyName))
	files, err := b.copyCatalog(ctx, filepath.Join(b.staging, copyName))
	if err != nil {
		return err
	}
	if err := b.readPrevious(ctx, files); err != nil {
		return err
	}
	for _, file := range files {
		if err := b.addFile(ctx, file); err != nil {
			return err
		}
	}
	if b.next.Catalog, err = copyObject(ctx, blob.ReadOnly(b.staging), copyName, b.store, "catalog-"+uuid.Must(uuid.NewV7()).String()+".sqlite"); err != nil {
		return err
	}
	b.count(b.next.Catalog)
	if err := b.addControl(ctx); err != nil {
		return err
	}
	text, err := json.MarshalIndent(b.next, "", " ")
	if err != nil {
		return err
	}
	return blob.Put(ctx, b.store, manifestKey, text)
}

// copyCatalog leaves the copy with its newest snapshot alone, and returns that one's files.
func (b *backer) copyCatalog(ctx context.Context, path string) (files []catalog.File, err error) {
	if err := b.lake.CopyCatalog(ctx, path); err != nil {
		return nil, fmt.Errorf("copying the catalog: %w", err)
	}
	copied, err := catalog.OpenSQLite(ctx, path, "")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, copied.Close()) }()
	err = copied.KeepOnlyNewest(ctx)
	for more := true; more && err == nil; {
		more, err = copied.Shrink(ctx)
	}
	if err != nil {
		return nil, err
	}
	if _, b.next.Snapshot, err = copied.SnapshotRange(ctx); err != nil {
		return nil, err
	}
	if b.next.Lake, err = copied.LakeID(ctx); err != nil {
		return nil, err
	}
	tables, err := copied.AllParts(ctx, b.next.Snapshot)
	for _, table := range tables {
		rowCount, _ := table.Totals()
		files, b.next.Rows = append(files, table.Files...), b.next.Rows+rowCount
	}
	return files, err
}

// readPrevious keeps a new, empty lake from replacing the backup of the one that was lost.
func (b *backer) readPrevious(ctx context.Context, files []catalog.File) error {
	previous, found, err := readManifest(ctx, b.store)
	for _, e := range previous.Files {
		b.had[e.Key] = e
	}
	if found && previous.Lake != b.next.Lake && !slices.ContainsFunc(files, func(f catalog.File) bool { return b.had[dataPrefix+f.Key].Size > 0 }) {
		return errs.BadInput.Errorf("%s holds a backup of another lake, which this one would replace; use another directory", b.summary.Directory)
	}
	return err
}

func (b *backer) addFile(ctx context.Context, file catalog.File) error {
	data := entry{dataPrefix + file.Key, file.Size, file.Checksum}
	if !b.keep(ctx, data.Key) {
		if err := blob.Fill(ctx, b.store, data.Key, func(to io.Writer) error { return b.lake.CopyFile(ctx, file, to) }); err != nil {
			return err
		}
		b.next.Files = append(b.next.Files, data)
		b.count(data)
	}
	if file.SidecarSize == 0 || b.keep(ctx, sidecar.KeyFor(data.Key)) {
		return nil
	}
	index, err := copyObject(ctx, b.lake.Store(), sidecar.KeyFor(file.Key), b.store, sidecar.KeyFor(data.Key))
	if err == nil {
		b.next.Files = append(b.next.Files, index)
		b.count(index)
	} else if !errors.Is(err, fs.ErrNotExist) { // a sidecar can be made again
		return err
	}
	return nil
}

// keep lists an object of the backup before, if it is still there. A name never stands for two contents.
func (b *backer) keep(ctx context.Context, key string) bool {
	old, listed := b.had[key]
	listed = listed && isPresent(ctx, b.store, key, old.Size)
	if listed {
		b.next.Files = append(b.next.Files, old)
	}
	return listed
}

func (b *backer) count(copied entry) {
	b.summary.FilesCopied, b.summary.BytesCopied = b.summary.FilesCopied+1, b.summary.BytesCopied+copied.Size
}

// prune removes what only earlier backups needed. A file that the lake has quarantined stays: this may be its only good copy.
func (b *backer) prune(ctx context.Context) error {
	quarantined, err := b.lake.Quarantined(ctx)
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	for key := range quarantined {
		needed[dataPrefix+key] = true
	}
	for _, e := range b.next.entries() {
		needed[e.Key] = true
	}
	for _, prefix := range []string{dataPrefix, "catalog-", controlPrefix} {
		for object, err := range b.store.List(ctx) {
			if err == nil && strings.HasPrefix(object.Key, prefix) && !needed[object.Key] {
				err = b.store.Delete(ctx, object.Key)
			}
			if err != nil {
				return fmt.Errorf("the backup is complete, but files of the one before remain: %w", err)
			}
		}
	}
	return nil
}
