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
	s.releaseFiles()
	branches = slices.DeleteFunc(slices.Clone(branches), func(b Branch) bool { return len(b.Files) == 0 })
	var files []catalog.File
	for _, b := range branches {
		files = append(files, b.Files...)
	}
	if err := s.fetch(ctx, filecache.Refuse, files); errors.Is(err, filecache.ErrNoRoom) {
		return s.extract(ctx, branches)
	} else if err != nil {
		return nil, err
	}
	for _, b := range branches {
		selects = append(selects, b.sql(s.local))
	}
	return selects, nil
}

// fetch holds these files in place of the last.
func (s *Session) fetch(ctx context.Context, whenFull filecache.WhenFull, files []catalog.File) (err error) {
	s.releaseCopies()
	if s.local, err = s.engine.lake.Fetch(ctx, whenFull, files...); err == nil {
		s.handed = files
		s.engine.renewal.note(files)
	}
	return err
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

// cacheShare is the part of the cache that an extraction holds at once.
const cacheShare = 4

// extract reads files that do not fit the cache together, a few at a time, and keeps only the rows and columns that the branches select.
func (s *Session) extract(ctx context.Context, branches []Branch) (selects []string, err error) {
	if err := os.MkdirAll(s.engine.options.SpillDirectory, vfs.DirMode); err != nil {
		return nil, err
	}
	l := s.engine.lake
	var extracted int64
	for _, b := range branches {
		// Those in the cache come first, before the others evict them.
		var near, far []catalog.File
		for _, file := range b.Files {
			if l.IsLocal(file) {
				near = append(near, file)
			} else {
				far = append(far, file)
			}
		}
		first := len(s.extracts)
		for rest := slices.Concat(near, far); len(rest) > 0; rest = rest[len(b.Files):] {
			b.Files = firstWithin(rest, l.CacheBytes()/cacheShare)
			size, err := s.extractOne(ctx, b)
			if err != nil {
				return nil, err
			}
			extracted += size
			if extracted > s.engine.options.SpillBytes {
				return nil, errs.TooLarge.Errorf(
					"the query selects over %s of files that do not fit the cache. Narrow it, or raise the lake's spill_limit or cache::max_bytes", bytesize.Size(s.engine.options.SpillBytes))
			}
		}
		selects = append(selects, "SELECT * FROM "+duckdb.ReadParquet(s.extracts[first:]))
	}
	s.releaseCopies()
	s.handed = nil
	return selects, nil
}

// firstWithin is at least one file.
func firstWithin(files []catalog.File, budget int64) []catalog.File {
	n, size := 1, files[0].Size
	for ; n < len(files) && size+files[n].Size <= budget; n++ {
		size += files[n].Size
	}
	return files[:n]
}

func (s *Session) extractOne(ctx context.Context, b Branch) (size int64, err error) {
	if err := s.fetch(ctx, filecache.Overflow, b.Files); err != nil {
		return 0, err
	}
	path := filepath.Join(s.engine.options.SpillDirectory, uuid.NewString()+".parquet")
	s.extracts = append(s.extracts, path)
	// Row groups are small, since the writer holds one for each thread, and rows can be wide.
	if err := s.Exec(ctx, fmt.Sprintf("COPY (%s) TO %s (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE 32768, PRESERVE_ORDER false, USE_TMP_FILE false)",
		b.sql(s.local), duckdb.QuoteText(path))); err != nil {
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
