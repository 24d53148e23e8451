package session

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// Explain gives an error of DuckDB's its kind, which depends on whether the query or a file is at fault.
// Any other error keeps the kind that it has.
func (s *Session) Explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failure, fromDuckDB := duckdb.FailureOf(err)
	if !fromDuckDB {
		return err
	}
	if err := s.checkFiles(ctx, s.suspects(failure)); err != nil {
		return err
	}
	return failure.Err()
}

// suspects are the files whose damage could have caused a failure, the likeliest first. DuckDB often names none.
func (s *Session) suspects(failure duckdb.Failure) []catalog.File {
	named := slices.IndexFunc(s.fetched, func(file catalog.File) bool {
		return strings.Contains(failure.Message, path.Base(file.Key))
	})
	switch {
	case named >= 0:
		return append([]catalog.File{s.fetched[named]}, s.fetched...)
	case failure.IsQueryMistake():
		// That is not worth reading every file for, but names and types come from the first file's footer.
		return s.fetched[:min(1, len(s.fetched))]
	default:
		return s.fetched
	}
}

// checkFiles returns the damage of the first file that has any. The check of a remote file reaches the
// object store only to replace a damaged copy, so an outage there is also the cause of the failure.
func (s *Session) checkFiles(ctx context.Context, files []catalog.File) error {
	for _, file := range files {
		err := s.engine.lake.CheckLocal(ctx, file)
		_, damaged := errors.AsType[*lake.UnreadableFileError](err)
		if damaged || errs.KindOf(err) == errs.TryAgain {
			return err
		}
	}
	return nil
}
