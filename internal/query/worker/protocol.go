package worker

import (
	"errors"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/memory"
	"github.com/tarnhq/tarn/internal/query/duckdb"
)

// The server sends a request and waits for its reply, each in gob on a pipe of its own. Both ends are the same
// binary, so nothing has a version. A query is opCheck, then any others, and then opFinish.

const (
	// processName is a worker's first argument, by which the binary knows that it is one.
	processName = "tarn-sql-worker"
	// The pipes are not the standard streams, on which a library may print.
	requestsFD, repliesFD = 3, 4
	// exitOverLimit is the status of a worker that has passed its memory limit.
	exitOverLimit = 86
)

type op uint8

const (
	opOpen op = iota
	opCheck
	opBegin
	opExec
	opExecApart
	opAppend
	opRun
	opWriteRows
	opFinish
)

// request has the fields that its Op needs.
type request struct {
	Op op
	// opOpen
	DuckDB      duckdb.Options
	MemoryBytes int64
	// opCheck, opExec and opExecApart
	SQL     string
	Reports []string
	// opAppend
	Table  string
	Slices []encodedSlice
	// opRun
	Select duckdb.Select
}

type encodedSlice struct {
	ID    int64
	Table string
	Rows  []byte
}

// reply ends a request, unless it has Output, of which any number come first.
type reply struct {
	Output []byte
	Error  *wireError

	Checked Checked
	Ranges  map[string]TimeRange
	Summary duckdb.Summary
	Usage   memory.Usage
}

// Checked is what a user's SQL reads.
type Checked struct {
	// ListsTables is as in sqlguard.Query.
	ListsTables bool
	// Tables has the name of each of the lake's tables once.
	Tables  []string
	Reports []string
}

// TimeRange is in Unix microseconds, and includes both ends.
type TimeRange struct{ From, To int64 }

// SQL can make an error or a list of columns as long as it likes, and the server holds those whole.
const (
	maxErrorBytes   = 16 << 10
	maxColumnsBytes = 4 << 20
)

// wireError is a failure of DuckDB's, or else an error with a kind.
type wireError struct {
	Failure *duckdb.Failure
	Kind    errs.Kind
	Message string
}

func toWire(err error) *wireError {
	if err == nil {
		return nil
	}
	failure, fromDuckDB := duckdb.FailureOf(err)
	if fromDuckDB {
		failure.Message = shorten(failure.Message)
		return &wireError{Failure: &failure}
	}
	return &wireError{Kind: errs.KindOf(err), Message: shorten(err.Error())}
}

func (e *wireError) err() error {
	switch {
	case e == nil:
		return nil
	case e.Failure != nil:
		return *e.Failure
	default:
		return e.Kind.Wrap(errors.New(e.Message))
	}
}

func shorten(message string) string {
	if len(message) <= maxErrorBytes {
		return message
	}
	return strings.ToValidUTF8(message[:maxErrorBytes], "") + "..."
}
