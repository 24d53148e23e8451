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

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
)

var errShared = errs.BadInput.Errorf("this is for a lake whose catalog is in SQLite; back up PostgreSQL and the bucket with their own tools")

// lockName also marks a directory as a backup's, before it has a manifest.
const lockName = "tarn-backup.lock"

// Lake is what a backup reads.
type Lake interface {
	Directory() lake.Directory
	FS() vfs.FS
	Store() blob.Store
	IsShared() bool
	Pin(ctx context.Context, id int64) (*lake.Snapshot, error)
	ExportCatalog(ctx context.Context, path, dataPath string) (lake.CatalogExport, error)
	CopyFile(ctx context.Context, file catalog.File, to io.Writer) error
	Quarantined(ctx context.Context) (catalog.Quarantined, error)
}

// Flusher is the lake's write path.
type Flusher interface {
	Flush(ctx context.Context) error
}

// job is one run of Write. It holds the lock of the backup's directory. It adds objects beside those of the previous
// backup, replaces the manifest, and only then deletes any, so the directory holds one whole backup at every moment.
type job struct {
	lake Lake
	// store is the backup's directory.
	store   blob.Store
	staging string
	// previous is the files of the backup that this one replaces, by key.
	previous map[string]entry
	next     manifest
	summary  Summary
}

// Write makes a directory hold the lake with every record acknowledged so far, in place of the
// backup that it held. It copies only the files that are not there yet.
func Write(ctx context.Context, l Lake, writer Flusher, directory string) (Summary, error) {
	if l.IsShared() {
		return Summary{}, errShared
	}
	j := &job{lake: l, next: manifest{Format: catalog.Format, Time: time.Now().UTC()}, previous: map[string]entry{}}
	lock, err := j.open(directory)
	if err != nil {
		return j.summary, err
	}
	defer lock.Close()
	if err := writer.Flush(ctx); err != nil {
		return j.summary, fmt.Errorf("flushing before the backup: %w", err)
	}
	// The pin keeps this snapshot and all later ones, among which is the newest of the catalog's copy.
	pin, err := l.Pin(ctx, lake.Newest)
	if err != nil {
		return j.summary, err
	}
	defer pin.Release()
	if err := j.write(ctx); err != nil {
		return j.summary, err
	}
	j.summary.describe(j.next)
	return j.summary, j.prune(ctx)
}

func (j *job) open(directory string) (*flock.Flock, error) {
	if !filepath.IsAbs(directory) {
		return nil, errs.BadInput.Errorf("the backup's directory must be an absolute path on the server, not %q", directory)
	}
	if isWithin(directory, string(j.lake.Directory())) {
		return nil, errs.BadInput.Errorf("%s is inside the data directory; a backup belongs elsewhere, best on another disk", directory)
	}
	made, err := lake.MakeDirectory(j.lake.FS(), directory)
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
	locked, err := lock.TryLock()
	if !locked {
		return nil, errors.Join(errs.BadInput.Errorf("another backup is writing to %s; wait for it to end", root), err)
	}
	j.summary.Directory = root
	j.staging = filepath.Join(root, "staging")
	err = vfs.EnsureDir(j.lake.FS(), root, j.staging)
	if err == nil {
		j.store, err = blob.OpenDirectory(j.lake.FS(), root, j.staging)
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

func (j *job) write(ctx context.Context) error {
	const copyName = "ducklake.sqlite"
	defer os.Remove(filepath.Join(j.staging, copyName))
	files, err := j.exportCatalog(ctx, filepath.Join(j.staging, copyName))
	if err != nil {
		return err
	}
	if err := j.readPrevious(ctx, files); err != nil {
		return err
	}
	for _, file := range files {
		if err := j.addFile(ctx, file); err != nil {
			return err
		}
	}
	j.next.Catalog, err = copyObject(ctx, blob.ReadOnly(j.staging), copyName, j.store, newDatabaseKey(catalogPrefix))
	if err != nil {
		return err
	}
	j.count(j.next.Catalog)
	if err := j.addControl(ctx); err != nil {
		return err
	}
	text, err := json.MarshalIndent(j.next, "", " ")
	if err != nil {
		return err
	}
	return blob.Put(ctx, j.store, manifestKey, text)
}

// exportCatalog notes in the manifest what the copy holds, and returns its files.
func (j *job) exportCatalog(ctx context.Context, path string) (files []catalog.File, err error) {
	export, err := j.lake.ExportCatalog(ctx, path, j.store.Root()+dataPrefix)
	if err != nil {
		return nil, err
	}
	j.next.Lake = export.LakeID
	j.next.Snapshot = export.Snapshot
	for _, table := range export.Tables {
		rowCount, _ := table.Totals()
		j.next.Rows += rowCount
		files = append(files, table.Files...)
	}
	return files, nil
}

// readPrevious keeps a new, empty lake from replacing the backup of the one that was lost.
func (j *job) readPrevious(ctx context.Context, files []catalog.File) error {
	last, found, err := readManifest(ctx, j.store)
	for _, e := range last.Files {
		j.previous[e.Key] = e
	}
	// A rebuild can lose the lake's id, and its files then show that it is the same lake.
	sharesFiles := slices.ContainsFunc(files, func(f catalog.File) bool { return j.previous[dataPrefix+f.Key].Size > 0 })
	if found && last.Lake != j.next.Lake && !sharesFiles {
		return errs.BadInput.Errorf("%s holds a backup of another lake, which this one would replace; use another directory", j.summary.Directory)
	}
	return err
}

func (j *job) addFile(ctx context.Context, file catalog.File) error {
	data := entry{dataPrefix + file.Key, file.Size, file.Checksum}
	if !j.reuse(ctx, data.Key) {
		if err := blob.Fill(ctx, j.store, data.Key, func(to io.Writer) error { return j.lake.CopyFile(ctx, file, to) }); err != nil {
			return err
		}
		j.next.Files = append(j.next.Files, data)
		j.count(data)
	}
	if file.SidecarSize == 0 || j.reuse(ctx, sidecar.KeyFor(data.Key)) {
		return nil
	}
	index, err := copyObject(ctx, j.lake.Store(), sidecar.KeyFor(file.Key), j.store, sidecar.KeyFor(data.Key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // a sidecar can be made again
	}
	if err != nil {
		return err
	}
	j.next.Files = append(j.next.Files, index)
	j.count(index)
	return nil
}

// reuse lists an object of the previous backup, if it is still there. It need not be compared, since no key is ever given to other content.
func (j *job) reuse(ctx context.Context, key string) bool {
	old, listed := j.previous[key]
	listed = listed && isPresent(ctx, j.store, key, old.Size)
	if listed {
		j.next.Files = append(j.next.Files, old)
	}
	return listed
}

func (j *job) count(copied entry) {
	j.summary.FilesCopied++
	j.summary.BytesCopied += copied.Size
}

// prune removes what only earlier backups needed. A file that the lake has quarantined stays: this may be its only good copy.
func (j *job) prune(ctx context.Context) error {
	quarantined, err := j.lake.Quarantined(ctx)
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	for key := range quarantined {
		needed[dataPrefix+key] = true
	}
	for _, e := range j.next.entries() {
		needed[e.Key] = true
	}
	for _, prefix := range []string{dataPrefix, catalogPrefix, controlPrefix} {
		for object, err := range j.store.List(ctx) {
			if err == nil && strings.HasPrefix(object.Key, prefix) && !needed[object.Key] {
				err = j.store.Delete(ctx, object.Key)
			}
			if err != nil {
				return fmt.Errorf("the backup is complete, but files of the one before remain: %w", err)
			}
		}
	}
	return nil
}
