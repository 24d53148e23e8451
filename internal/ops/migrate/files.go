package migrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
)

const (
	parallelUploads  = 4
	progressInterval = 2 * time.Second
)

// markKey names an object which says that all under the prefix came from an unfinished migration of this lake.
func (m *migration) markKey() string { return "migrating-" + m.lakeID }

func (m *migration) copyFiles(ctx context.Context) error {
	present, err := m.claimPrefix(ctx)
	if err != nil {
		return err
	}
	var files []catalog.File
	var allBytes, doneBytes int64
	wanted := map[string]bool{m.markKey(): true}
	for _, table := range m.parts {
		for _, file := range table.Files {
			files = append(files, file)
			allBytes += file.Size
			wanted[file.Key] = true
			wanted[sidecar.KeyFor(file.Key)] = true
		}
	}
	var mu sync.Mutex // guards doneBytes, reported, FilesCopied and the calls of Progress
	var reported time.Time
	uploads, within := errgroup.WithContext(ctx)
	uploads.SetLimit(parallelUploads)
	for _, file := range files {
		uploads.Go(func() error {
			copied, err := m.copyFile(within, file, present)
			mu.Lock()
			defer mu.Unlock()
			doneBytes += file.Size
			if copied {
				m.FilesCopied++
			}
			if err == nil && (time.Since(reported) > progressInterval || doneBytes == allBytes) {
				reported = time.Now()
				m.Progress(fmt.Sprintf("Copied %s of %s.", bytesize.Size(doneBytes), bytesize.Size(allBytes)))
			}
			return err
		})
	}
	err = uploads.Wait()
	// Tarn may have run since an earlier attempt, and merged or expired what that one copied.
	for key := range present {
		if err == nil && !wanted[key] {
			err = m.to.Store().Delete(ctx, key)
		}
	}
	return err
}

// claimPrefix lists what an earlier attempt copied.
func (m *migration) claimPrefix(ctx context.Context) (map[string]bool, error) {
	present := map[string]bool{}
	for object, err := range m.to.Store().List(ctx) {
		if err != nil {
			return nil, err
		}
		present[object.Key] = true
	}
	if len(present) > 0 && !present[m.markKey()] {
		return nil, errs.Conflict.Errorf("%s holds other objects; give the lake a prefix of its own", m.DataPath)
	}
	if err := blob.Put(ctx, m.to.Store(), m.markKey(), []byte("`tarn migrate` has not finished\n")); err != nil {
		return nil, err
	}
	// Two catalogs over one prefix would each delete the other's files. Only the mark tells, since a server has many names.
	_, err := blob.Get(ctx, m.from.Store(), m.markKey())
	if err == nil {
		return nil, errors.Join(errs.BadInput.Errorf("%s is the original's; give the copy a prefix of its own", m.DataPath), m.to.Store().Delete(ctx, m.markKey()))
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return present, nil
}

func (m *migration) copyFile(ctx context.Context, file catalog.File, present map[string]bool) (copied bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	copied = !present[file.Key] || m.to.CheckFile(ctx, file) != nil
	if copied {
		if err := blob.Fill(ctx, m.to.Store(), file.Key, func(to io.Writer) error { return m.from.CopyFile(ctx, file, to) }); err != nil {
			return false, err
		}
	}
	key := sidecar.KeyFor(file.Key)
	if file.SidecarSize == 0 || present[key] {
		return copied, nil
	}
	content, err := blob.Get(ctx, m.from.Store(), key)
	if errors.Is(err, fs.ErrNotExist) {
		return copied, nil // a sidecar can be made again
	}
	if err != nil {
		return copied, err
	}
	return copied, blob.Put(ctx, m.to.Store(), key, content)
}
