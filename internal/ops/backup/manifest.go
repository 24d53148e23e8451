// Package backup copies a lake to a directory while it is in use, and back again.
package backup

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

const (
	manifestKey   = "manifest.json"
	dataPrefix    = "parquet/"
	catalogPrefix = "catalog-"
	controlPrefix = "control-"
)

// newDatabaseKey names the copy of a database, which must not replace the one that the previous manifest lists.
func newDatabaseKey(prefix string) string {
	return prefix + uuid.Must(uuid.NewV7()).String() + ".sqlite"
}

// manifest lists a backup. It is written last, so a backup that was interrupted leaves the one before whole.
type manifest struct {
	Format   int       `json:"format"`
	Lake     string    `json:"lake"`
	Snapshot int64     `json:"snapshot"`
	Time     time.Time `json:"time"`
	Rows     int64     `json:"rows"`
	Catalog  entry     `json:"catalog"`
	// Control is absent if the lake has never run the control extension.
	Control *entry `json:"control,omitempty"`
	// Files are data files and sidecars.
	Files []entry `json:"files"`
}

// entry is an object of the backup.
type entry struct {
	Key      string `json:"path"`
	Size     int64  `json:"size"`
	Checksum string `json:"xxh64"`
}

func (m manifest) entries() []entry {
	all := append([]entry{m.Catalog}, m.Files...)
	if m.Control != nil {
		all = append(all, *m.Control)
	}
	return all
}

// Summary describes a backup, and how much of it a command copied.
type Summary struct {
	Directory   string           `json:"directory"`
	Snapshot    int64            `json:"snapshot"`
	Time        time.Time        `json:"time" doc:"It holds every record acknowledged before this"`
	Rows        int64            `json:"rows"`
	Files       int64            `json:"files" doc:"Data files, sidecars, the catalog and the control database"`
	Bytes       int64            `json:"bytes"`
	FilesCopied int64            `json:"files_copied"`
	BytesCopied int64            `json:"bytes_copied"`
	Skipped     []string         `json:"skipped,omitempty" doc:"Damaged files that a restore went on without"`
	Control     *RestoredControl `json:"control,omitempty" doc:"Only a restore has it"`
}

func (s *Summary) describe(m manifest) {
	s.Snapshot = m.Snapshot
	s.Time = m.Time
	s.Rows = m.Rows
	for _, e := range m.entries() {
		s.Files++
		s.Bytes += e.Size
	}
}

func readManifest(ctx context.Context, store blob.Store) (m manifest, found bool, err error) {
	text, err := blob.Get(ctx, store, manifestKey)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return m, false, nil
	case err != nil:
		return m, false, err
	case json.Unmarshal(text, &m) != nil || m.Format < 1:
		return m, false, errs.BadInput.Errorf("%s%s is not the manifest of a Tarn backup, or is damaged", store.Root(), manifestKey)
	case m.Format > catalog.Format:
		return m, false, errs.BadInput.Errorf("the backup has format %d, and this Tarn reads up to format %d; upgrade Tarn", m.Format, catalog.Format)
	}
	for _, e := range m.entries() {
		if !fs.ValidPath(e.Key) {
			return m, false, errs.BadInput.Errorf("%s%s names %q, which is outside the backup", store.Root(), manifestKey, e.Key)
		}
	}
	return m, true, nil
}

// copyObject copies an object, and describes the copy.
func copyObject(ctx context.Context, from blob.Store, fromKey string, to blob.Store, toKey string) (copied entry, err error) {
	err = blob.Fill(ctx, to, toKey, func(out io.Writer) error {
		size, checksum, err := blob.Copy(ctx, out, from, fromKey)
		copied = entry{toKey, size, catalog.FormatChecksum(checksum)}
		return err
	})
	return copied, err
}

func isPresent(ctx context.Context, store blob.Store, key string, size int64) bool {
	object, err := store.Open(ctx, key)
	return err == nil && object.Close() == nil && object.Size() == size
}
