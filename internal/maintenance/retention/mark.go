package retention

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

const (
	// MarkSuffix ends the name of a mark.
	MarkSuffix  = ".expired"
	markVersion = 1
)

// Mark says, outside the catalog, that some requests' rows for a table and a day were removed on
// purpose. It keeps a rebuild from reviving them out of files or log segments that are still on disk.
type Mark struct {
	Version int `json:"version"`
	// MarkedAt, in Unix microseconds, is later than the birth of every file that it removed.
	MarkedAt int64            `json:"marked_at"`
	Ranges   []datafile.Range `json:"ranges"`
}

func writeMark(ctx context.Context, store blob.Store, day catalog.Parts, chosenAt time.Time) error {
	mark := Mark{Version: markVersion, MarkedAt: chosenAt.UnixMicro(), Ranges: day.Cover().Ranges()}
	extents := day.Extents()
	for _, extent := range extents {
		mark.MarkedAt = max(mark.MarkedAt, extent.Born()+1)
	}
	content, err := json.Marshal(mark)
	if err != nil {
		return err
	}
	return blob.Put(ctx, store, day.Table.Prefix()+lake.NewPath(extents[0].Day(), MarkSuffix), content)
}

// ReadMark reads the mark that has a key.
func ReadMark(ctx context.Context, store blob.Store, key string) (mark Mark, err error) {
	content, err := blob.Get(ctx, store, key)
	if err == nil {
		err = errs.Damaged.Wrap(json.Unmarshal(content, &mark))
	}
	if err == nil && mark.Version != markVersion {
		err = fmt.Errorf("it has version %d, which needs a newer Tarn", mark.Version)
	}
	return mark, err
}
