package session

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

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
	failure, ok := errors.AsType[*duckdb.Error](err)
	if !ok {
		return err
	}
	// The excerpt that DuckDB adds is of the statement around the user's.
	message, _, _ := strings.Cut(failure.Msg, "\n\nLINE ")
	if damage := s.findDamage(ctx, message); damage != nil {
		return damage
	}
	switch failure.Type {
	case duckdb.ErrorTypeOutOfMemory:
		cause, _, _ := strings.Cut(message, "\n")
		return &QueryError{OverLimit: true, Message: fmt.Sprintf(
			"the query needs more memory than it may have (%s). Narrow its time range, or raise the lake's memory_limit or spill_limit", cause)}
	case duckdb.ErrorTypeIO, duckdb.ErrorTypeInternal, duckdb.ErrorTypeFatal, duckdb.ErrorTypePermission:
		return errors.New(message)
	default:
		return &QueryError{Message: message}
	}
}

// ownFault matches what DuckDB says of a mistake in a query, which is not worth reading every file for.
var ownFault = regexp.MustCompile(`^(Parser|Catalog|Conversion|Out of Range|Out of Memory|Binder) Error|JSON|would build a value`)

// findDamage checks the file that a message names. DuckDB often names none, and then it checks all.
func (s *Session) findDamage(ctx context.Context, message string) *lake.UnreadableFileError {
	suspects := s.handed
	if named := slices.IndexFunc(suspects, func(file catalog.File) bool { return strings.Contains(message, path.Base(file.Key)) }); named >= 0 {
		suspects = append([]catalog.File{suspects[named]}, suspects...)
	} else if ownFault.MatchString(message) {
		suspects = suspects[:min(1, len(suspects))] // names and types come from the first file's footer
	}
	for _, file := range suspects {
		if damage, found := errors.AsType[*lake.UnreadableFileError](s.engine.lake.CheckLocal(ctx, file)); found {
			return damage
		}
	}
	return nil
}

// IsCorruption reports that DuckDB could not read a database file of its own.
func IsCorruption(err error) bool {
	failure, fromDuckDB := errors.AsType[*duckdb.Error](err)
	return fromDuckDB && corruption.MatchString(failure.Msg)
}

var corruption = regexp.MustCompile(`^(IO|Serialization|INTERNAL|FATAL|Data Corruption) Error`)
