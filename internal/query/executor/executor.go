// Package executor answers questions about spans and logs with whichever of two readers suits them.
//
// The page reader (package pagescan) is the quicker, and declines what it cannot answer exactly. DuckDB answers the rest.
// A caller states a Question once and gives it to Ask, which is the only function that chooses between the two.
package executor

import (
	"context"
	"errors"

	"github.com/tarnhq/tarn/internal/query/pagescan"
	"github.com/tarnhq/tarn/internal/query/plan"
)

// Reader is one of the two ways to answer.
type Reader string

// The readers.
const (
	Pages  Reader = "pages"
	DuckDB Reader = "DuckDB"
)

// Options let a test compare the readers. The zero value is what Tarn runs with.
type Options struct {
	// Force, if it is set, is the only reader that is tried. A question that it cannot answer fails.
	Force Reader
	// Answered, if it is set, is told which reader gave each answer.
	Answered func(Reader)
}

// Executor answers one tenant's questions at one snapshot, one at a time.
type Executor struct {
	reader  *plan.Reader
	options Options
}

// New returns an executor that reads through a plan's session.
func New(reader *plan.Reader, options Options) *Executor {
	return &Executor{reader: reader, options: options}
}

// Question is plain data that says what is wanted: an Aggregate, FirstLogs, ArrivedLogs, FirstTraces, SpansOfTraces or Query.
//
// Its two methods give equal answers. fromPages may decline at any point, even after reading most of the rows,
// so it must leave nothing behind that fromSQL would see.
type Question[Answer any] interface {
	fromPages(context.Context, *plan.Reader) (Answer, error)
	fromSQL(context.Context, *plan.Reader) (Answer, error)
}

// Ask answers a question from pages, or with DuckDB if the page reader declines.
func Ask[Answer any](ctx context.Context, e *Executor, question Question[Answer]) (Answer, error) {
	if e.options.Force != DuckDB {
		answer, err := question.fromPages(ctx, e.reader)
		if !errors.Is(err, pagescan.ErrDeclined) || e.options.Force == Pages {
			e.report(Pages, err)
			return answer, err
		}
	}
	answer, err := question.fromSQL(ctx, e.reader)
	if err == nil {
		err = e.reader.Session.ConfirmFiles(ctx)
	}
	e.report(DuckDB, err)
	return answer, err
}

func (e *Executor) report(reader Reader, err error) {
	if err == nil && e.options.Answered != nil {
		e.options.Answered(reader)
	}
}
