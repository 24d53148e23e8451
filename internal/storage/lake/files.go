package lake

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/layout"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// NewPath names a new object of a day, relative to its table. A time-ordered name
// is never reused, so whatever is cached under it stays true.
func NewPath(day rows.Day, suffix string) string {
	year, month, dayOfMonth := day.Start().Date()
	return fmt.Sprintf("year=%d/month=%d/day=%d/%s%s", year, month, dayOfMonth, newName(), suffix)
}

// DayDirectory is what comes before the last slash in the keys of a day.
func DayDirectory(table catalog.Table, day rows.Day) string {
	return path.Dir(table.Prefix() + NewPath(day, ""))
}

// WriteFile publishes a Parquet file of one day's rows, which write supplies, and its sidecar.
// No snapshot holds it until it is committed. The caller ends with Settle or Discard.
func (l *Lake) WriteFile(ctx context.Context, table catalog.Table, extent datafile.Extent, write func(*layout.Writer) error) (catalog.NewFile, error) {
	file := catalog.NewFile{Table: table, Extent: extent}
	l.uploads.begin(&file)
	err := l.writeFile(ctx, &file, write)
	if err != nil {
		l.Discard(ctx, file)
	}
	return file, err
}

func (l *Lake) writeFile(ctx context.Context, file *catalog.NewFile, write func(*layout.Writer) error) error {
	upload, err := l.create(ctx, file.Key())
	if err != nil {
		return err
	}
	defer upload.Abort()
	chooser, _ := l.keyChoosers.LoadOrStore(file.Table.ID, new(layout.KeyChooser))
	described := datafile.Description{Tenant: file.Table.Tenant, Table: file.Table.Schema.Name, Extent: file.Extent}
	writer := layout.NewWriter(upload, described, chooser.(*layout.KeyChooser))
	if err := write(writer); err != nil {
		return err
	}
	summary, description, index, err := writer.Finish()
	if err != nil {
		return err
	}
	file.Summary = summary
	file.Layout = description.Layout
	file.SidecarSize = int64(len(index))
	if err := upload.Publish(); err != nil {
		return err
	}
	l.trust(file.Key(), summary.Checksum)
	if index == nil {
		return nil
	}
	return l.WriteSidecar(ctx, file.Key(), index)
}

// WriteSidecar stores the sidecar of a Parquet file, in place of any that it has.
func (l *Lake) WriteSidecar(ctx context.Context, fileKey string, content []byte) error {
	upload, err := l.create(ctx, sidecar.KeyFor(fileKey))
	if err != nil {
		return err
	}
	defer upload.Abort()
	if _, err := upload.Write(content); err != nil {
		return err
	}
	return upload.Publish()
}

// Discard deletes files that no commit can have taken. One that resists is an orphan, and harmless.
func (l *Lake) Discard(ctx context.Context, files ...catalog.NewFile) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), blob.CleanupTimeout)
	defer cancel()
	for _, file := range files {
		_ = l.Delete(ctx, file.Key())
	}
	l.Settle(files...)
}

// Delete removes a Parquet file and its sidecar from the store.
func (l *Lake) Delete(ctx context.Context, key string) error {
	l.forget(key, sidecar.KeyFor(key))
	l.forgetBlockChecksums(key)
	return errors.Join(l.store.Delete(ctx, sidecar.KeyFor(key)), l.store.Delete(ctx, key))
}
