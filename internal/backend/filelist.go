package backend

import (
	"context"

	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/ops/filelist"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// ListFiles names the files of a snapshot.
func (b *Backend) ListFiles(ctx context.Context, request filelist.FilesRequest) (filelist.FileList, error) {
	return filelist.Lister{Lake: b.Lake, Flush: b.Writer.Flush, Uninline: func(ctx context.Context, table catalog.Table) error {
		runner, err := b.Maintenance()
		switch {
		case err == nil:
			return runner.Uninline(ctx, table)
		case b.Lake.IsShared():
			return schedule.AskToUninline(ctx, b.Lake, table)
		default:
			return err
		}
	}}.List(ctx, request)
}
