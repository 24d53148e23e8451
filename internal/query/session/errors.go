package session

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/query/sqlguard"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// QueryError is a failure that the query caused, and that another query would not meet.
type QueryError struct {
	Message string
	// OverLimit says that the query is valid, but needs more memory or spill space than it may have.
	OverLimit bool
}

func (e *QueryError) Error() string { return e.Message }

// Explain tells the query's faults from the lake's.
func (s *Session) Explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if refused, ok := errors.AsType[*sqlguard.Error](err); ok {
		return &QueryError{Message: refused.Reason}
	}
	failure, fromDuckDB := duckdb.FailureOf(err)
	if !fromDuckDB {
		return err
	}
	if damage := s.findDamage(ctx, failure); damage != nil {
		return damage
	}
	return failure.Err()
}

// findDamage checks the file that a message names. DuckDB often names none, and then it checks all.
func (s *Session) findDamage(ctx context.Context, failure duckdb.Failure) *lake.UnreadableFileError {
	suspects := s.handed
	if named := slices.IndexFunc(suspects, func(file catalog.File) bool { return strings.Contains(failure.Message, path.Base(file.Key)) }); named >= 0 {
		suspects = append([]catalog.File{suspects[named]}, suspects...)
	} else if failure.IsQueryMistake() {
		suspects = suspects[:min(1, len(suspects))] // names and types come from the first file's footer
	}
	for _, file := range suspects {
		if damage, found := errors.AsType[*lake.UnreadableFileError](s.engine.lake.CheckLocal(ctx, file)); found {
			return damage
		}
	}
	return nil
}
