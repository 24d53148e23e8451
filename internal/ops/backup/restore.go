package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
)

// destination is the lake that a restore fills. It is open without a catalog.
type destination interface {
	Directory() lake.Directory
	FS() vfs.FS
	HasData(ctx context.Context) (bool, error)
	InstallCatalog(ctx context.Context, staged string) error
}

// Check reads a whole backup, and compares it with its manifest.
func Check(ctx context.Context, directory string) (Summary, error) {
	from, m, summary, err := openBackup(ctx, directory)
	if err != nil {
		return summary, err
	}
	for _, e := range m.entries() {
		if err := copyChecked(ctx, from, e, io.Discard); err != nil {
			return summary, err
		}
	}
	if m.Control != nil {
		summary.Control, err = previewControl(ctx, from, *m.Control)
	}
	return summary, err
}

func openBackup(ctx context.Context, directory string) (blob.Store, manifest, Summary, error) {
	from := blob.ReadOnly(directory)
	summary := Summary{Directory: directory}
	m, found, err := readManifest(ctx, from)
	if err == nil && !found {
		err = errs.BadInput.Errorf("%s has no %s, so it is not a backup, or its first backup did not finish", directory, manifestKey)
	}
	summary.describe(m)
	return from, m, summary, err
}

var errDamaged = errs.Damaged.Errorf("is damaged or missing")

func copyChecked(ctx context.Context, from blob.Store, e entry, to io.Writer) error {
	size, checksum, err := blob.Copy(ctx, to, from, e.Key)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (size != e.Size || catalog.FormatChecksum(checksum) != e.Checksum) {
		err = fmt.Errorf("%s%s %w. If the lake still exists, delete that file and back up again; if not, restore with --skip-damaged", from.Root(), e.Key, errDamaged)
	}
	return err
}

// Restore copies a backup into a data directory that holds no lake. It can be run again after an interruption.
// It goes on without a sidecar that is damaged, and with skipDamaged, without a data file.
func Restore(ctx context.Context, directory string, into lake.Options, skipDamaged bool) (summary Summary, err error) {
	from, m, summary, err := openBackup(ctx, directory)
	if err != nil {
		return summary, err
	}
	if into.CatalogURL != "" {
		return summary, errShared
	}
	into.WithoutCatalog = true
	l, err := lake.Open(ctx, into)
	if err != nil {
		return summary, err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	if err := beginRestore(ctx, l); err != nil {
		return summary, err
	}
	for _, e := range m.Files {
		err := blob.Fill(ctx, l.Store(), strings.TrimPrefix(e.Key, dataPrefix), func(to io.Writer) error { return copyChecked(ctx, from, e, to) })
		if errors.Is(err, errDamaged) && (skipDamaged || strings.HasSuffix(e.Key, sidecar.Suffix)) {
			summary.Skipped = append(summary.Skipped, from.Root()+e.Key)
		} else if err != nil {
			return summary, err
		}
	}
	if m.Control != nil {
		summary.Control, err = restoreControl(ctx, l, from, *m.Control)
		if err != nil {
			return summary, err
		}
	}
	if err := restoreCatalog(ctx, l, from, m.Catalog); err != nil {
		return summary, err
	}
	summary.FilesCopied, summary.BytesCopied = summary.Files, summary.Bytes
	// Moving the mark makes its end durable, which removing it would not.
	return summary, vfs.Move(l.FS(), l.Directory().RestoreMark(), filepath.Join(string(l.Directory()), "restored"))
}

func beginRestore(ctx context.Context, l destination) error {
	if _, err := os.Stat(l.Directory().RestoreMark()); err == nil {
		return nil
	}
	_, statErr := os.Stat(l.Directory().Catalog())
	hasData, err := l.HasData(ctx)
	if err != nil {
		return err
	}
	if hasData || statErr == nil {
		return errs.BadInput.Errorf("%s already holds a lake, and a restore overwrites none; move it away, or set TARN_DATA_DIR to a new directory", l.Directory())
	}
	return vfs.WriteFile(l.FS(), l.Directory().RestoreMark(), nil)
}

func stage(ctx context.Context, l destination, from blob.Store, e entry, staged string) error {
	file, err := l.FS().Create(staged + ".tmp")
	if err != nil {
		return err
	}
	if err := copyChecked(ctx, from, e, file); err != nil {
		return errors.Join(err, file.Close())
	}
	return vfs.Publish(l.FS(), file, staged+".tmp", staged)
}

func restoreCatalog(ctx context.Context, l destination, from blob.Store, e entry) error {
	staged := filepath.Join(l.Directory().Staging(), "ducklake.sqlite")
	if err := stage(ctx, l, from, e, staged); err != nil {
		return err
	}
	return l.InstallCatalog(ctx, staged)
}
