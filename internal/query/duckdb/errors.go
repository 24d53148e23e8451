package duckdb

import (
	"errors"
	"regexp"
	"strings"

	goduckdb "github.com/duckdb/duckdb-go/v2"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// Failure is an error that DuckDB raised, or the end of a process in which it ran. It can be sent between processes.
type Failure struct {
	// Message lacks the excerpt of SQL that DuckDB adds, which is of the statement around the user's.
	Message string
	Class   goduckdb.ErrorType
}

func (f Failure) Error() string { return f.Message }

// OutOfMemory is the failure of a DuckDB whose process was ended for its memory.
func OutOfMemory(cause string) Failure {
	return Failure{Message: "Out of Memory Error: " + cause, Class: goduckdb.ErrorTypeOutOfMemory}
}

// Crash is the failure of a DuckDB whose process ended for another reason.
func Crash(message string) Failure { return Failure{Message: message, Class: goduckdb.ErrorTypeFatal} }

// FailureOf finds DuckDB's error in err.
func FailureOf(err error) (Failure, bool) {
	if failure, found := errors.AsType[Failure](err); found {
		return failure, true
	}
	raised, found := errors.AsType[*goduckdb.Error](err)
	if !found {
		return Failure{}, false
	}
	message, _, _ := strings.Cut(raised.Msg, "\n\nLINE ")
	return Failure{Message: message, Class: raised.Type}, true
}

// Err is the failure with its kind, supposing that the files which the query read are sound.
func (f Failure) Err() error {
	switch f.Class {
	case goduckdb.ErrorTypeOutOfMemory:
		cause, _, _ := strings.Cut(f.Message, "\n")
		return errs.TooLarge.Errorf(
			"the query needs more memory than it may have (%s). Narrow its time range, or raise the lake's memory_limit or spill_limit", cause)
	case goduckdb.ErrorTypeIO, goduckdb.ErrorTypeInternal, goduckdb.ErrorTypeFatal, goduckdb.ErrorTypePermission:
		return errs.Internal.Errorf("%s", f.Message)
	default:
		return errs.BadInput.Errorf("%s", f.Message)
	}
}

var queryMistake = regexp.MustCompile(`^(Parser|Catalog|Conversion|Out of Range|Out of Memory|Binder) Error|JSON`)

// IsQueryMistake reports that the message is one which a mistake in a query gives, and a damaged page does not.
func (f Failure) IsQueryMistake() bool { return queryMistake.MatchString(f.Message) }

// IsOutOfMemory reports that more memory or spill space would have helped.
func IsOutOfMemory(err error) bool {
	failure, found := FailureOf(err)
	return found && failure.Class == goduckdb.ErrorTypeOutOfMemory
}

var corruption = regexp.MustCompile(`^(IO|Serialization|INTERNAL|FATAL|Data Corruption) Error`)

// IsCorruption reports that DuckDB could not read a database file of its own.
func IsCorruption(err error) bool {
	failure, found := FailureOf(err)
	return found && corruption.MatchString(failure.Message)
}
