package lake

import (
	"context"
	"io"

	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// Fetching says how to read a remote file that is not in the cache.
type Fetching int

// Its values.
const (
	WholeFile Fetching = iota
	OnlyRanges
)

// ReadBytes opens a data file for a reader that decodes it by itself. If read fails because the file is damaged, it says so.
func (l *Lake) ReadBytes(ctx context.Context, file catalog.File, fetching Fetching, read func(io.ReaderAt) error) error {
	open, check := l.openWhole, l.CheckLocal
	if fetching == OnlyRanges && !l.IsLocal(file) {
		open, check = func(ctx context.Context, file catalog.File) (blob.Object, error) { return l.store.Open(ctx, file.Key) }, l.CheckFile
	}
	object, err := open(ctx, file)
	if err == nil {
		defer object.Close()
		err = read(object)
	}
	return blame(ctx, err, file, check)
}
