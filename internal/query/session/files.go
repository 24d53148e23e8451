package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/filecache"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// Branch is a SELECT of some files. Beyond the table's own columns, it can read only those that all of them have.
type Branch struct {
	Columns, Where string
	Files          []catalog.File
}

func (b Branch) sql(local lake.LocalFiles) string {
	paths := make([]string, len(b.Files))
	for i, file := range b.Files {
		paths[i] = local.Path(file.Key)
	}
	return "SELECT " + b.Columns + " FROM " + duckdb.ReadParquet(paths) + " WHERE " + b.Where
}

// SelectFiles returns SELECTs whose union is the branches' rows. They can be run until its next call.
func (s *Session) SelectFiles(ctx context.Context, branches ...Branch) (selects []string, err error) {
	err = s.ConfirmFiles(ctx)
	s.releaseFiles()
	if err != nil {
		return nil, err
	}
	branches = slices.DeleteFunc(slices.Clone(branches), func(b Branch) bool { return len(b.Files) == 0 })
	var files []catalog.File
	for _, b := range branches {
		files = append(files, b.Files...)
	}
	err = s.fetch(ctx, filecache.Refuse, files)
	if errors.Is(err, filecache.ErrNoRoom) {
		return s.extract(ctx, branches)
	}
	if err != nil {
		return nil, err
	}
	for _, b := range branches {
		selects = append(selects, b.sql(s.local))
	}
	return selects, nil
}

// ConfirmFiles fails if a file that DuckDB was given has been damaged since. It comes after the SQL that reads them, and before its answer is used.
func (s *Session) ConfirmFiles(ctx context.Context) error {
	if s.local == nil {
		return nil
	}
	return s.engine.lake.Confirm(ctx, s.local, s.fetched...)
}

// fetch holds these files in place of the last.
func (s *Session) fetch(ctx context.Context, whenFull filecache.WhenFull, files []catalog.File) error {
	s.releaseCopies()
	local, err := s.engine.lake.Fetch(ctx, whenFull, files...)
	if err != nil {
		return err
	}
	s.local = local
	s.fetched = files
	s.footers.record(files)
	return nil
}

// fetchAtOnce is for a user's SQL, which cannot be taken apart.
func (s *Session) fetchAtOnce(ctx context.Context, files []catalog.File) error {
	err := s.fetch(ctx, filecache.Wait, files)
	if errors.Is(err, filecache.ErrNoRoom) {
		var size int64
		for _, file := range files {
			size += file.Size
		}
		return errs.TooLarge.Errorf(
			"the query needs %s of files at once, and the cache holds %s. Narrow it with a condition on time, raise the lake's cache::max_bytes, or give `tarn files` to Spark",
			bytesize.Size(size), bytesize.Size(s.engine.lake.CacheBytes()))
	}
	return err
}

// extractionDivisor leaves three quarters of the file cache to other queries during an extraction.
const extractionDivisor = 4

// extract reads files that do not fit the cache together, a few at a time, and keeps only the rows and columns that the branches select.
func (s *Session) extract(ctx context.Context, branches []Branch) (selects []string, err error) {
	if err := os.MkdirAll(s.engine.options.SpillDirectory, vfs.DirMode); err != nil {
		return nil, err
	}
	atOnce := s.engine.lake.CacheBytes() / extractionDivisor
	limit := s.engine.options.SpillBytes
	var extracted int64
	for _, b := range branches {
		first := len(s.extracts)
		rest := s.localFirst(b.Files)
		for len(rest) > 0 {
			b.Files = firstWithin(rest, atOnce)
			rest = rest[len(b.Files):]
			size, err := s.extractOne(ctx, b)
			if err != nil {
				return nil, err
			}
			extracted += size
			if extracted > limit {
				return nil, errs.TooLarge.Errorf(
					"the query selects over %s of files that do not fit the cache. Narrow it, or raise the lake's spill_limit or cache::max_bytes", bytesize.Size(limit))
			}
		}
		selects = append(selects, "SELECT * FROM "+duckdb.ReadParquet(s.extracts[first:]))
	}
	s.releaseCopies()
	s.fetched = nil
	return selects, nil
}

// localFirst orders files so that those in the cache are read before the others evict them.
func (s *Session) localFirst(files []catalog.File) []catalog.File {
	var local, remote []catalog.File
	for _, file := range files {
		if s.engine.lake.IsLocal(file) {
			local = append(local, file)
		} else {
			remote = append(remote, file)
		}
	}
	return append(local, remote...)
}

// firstWithin is as many of the first files as fit in so many bytes, and at least one.
func firstWithin(files []catalog.File, bytes int64) []catalog.File {
	var total int64
	for i, file := range files {
		total += file.Size
		if total > bytes {
			return files[:max(i, 1)]
		}
	}
	return files
}

// extractOne writes a branch's rows to a new extract.
func (s *Session) extractOne(ctx context.Context, b Branch) (size int64, err error) {
	if err := s.fetch(ctx, filecache.Overflow, b.Files); err != nil {
		return 0, err
	}
	path := filepath.Join(s.engine.options.SpillDirectory, uuid.NewString()+".parquet")
	s.extracts = append(s.extracts, path)
	// Row groups are small, since the writer holds one for each thread, and rows can be wide.
	const options = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE 32768, PRESERVE_ORDER false, USE_TMP_FILE false"
	if err := s.Exec(ctx, fmt.Sprintf("COPY (%s) TO %s (%s)", b.sql(s.local), duckdb.QuoteText(path), options)); err != nil {
		return 0, err
	}
	if err := s.ConfirmFiles(ctx); err != nil {
		return 0, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (s *Session) releaseCopies() {
	if s.local != nil {
		s.local.Release()
		s.local = nil
	}
}

func (s *Session) releaseFiles() {
	s.releaseCopies()
	for _, path := range s.extracts {
		_ = os.Remove(path) // or else the next start does
	}
	s.extracts = nil
}
