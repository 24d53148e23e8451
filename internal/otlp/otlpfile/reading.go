package otlpfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
)

// reading is a request as the receiver would take it.
type reading struct {
	otlpdecode.Outcome
	request otlpdata.Request
	// err is set if the receiver would refuse it whole.
	err error
}

func decode(request otlpdecode.Request) reading {
	sink := otlpdata.NewSink(request.Signal)
	outcome, err := request.Decode(sink, otlpdecode.Budget{ForPdata: true})
	return reading{outcome, sink.Request, err}
}

// emit reports what a reading left out, and yields the rest.
func (r *reader) emit(read reading, doc document) error {
	for _, unknown := range read.Unknown {
		isReason := slices.ContainsFunc(read.Problems, func(p otlpdecode.Problem) bool { return strings.HasSuffix(p.Cause, unknown.Cause) })
		if !isReason {
			r.warn(&Error{doc.at(unknown.Offset), fmt.Errorf("ignored an unknown field: %s", unknown.Cause)})
		}
	}
	for _, warning := range read.Warnings {
		r.warn(&Error{doc.at(warning.Offset), warning})
	}

	var reasons []*Error
	for _, problem := range read.Problems {
		reasons = append(reasons, &Error{doc.at(problem.Offset), problem})
	}
	if read.MoreProblems > 0 {
		reasons = append(reasons, &Error{doc.start, fmt.Errorf("and %d more in this request", read.MoreProblems)})
	}
	if len(reasons) > 0 {
		err := r.reject(read.Rejected, reasons...)
		if err != nil || read.err != nil {
			return err
		}
	}

	*r.position = doc.start
	if !r.yield(read.request, nil) {
		return errStopped
	}
	return nil
}

// reject ends the reading, unless the caller has asked to be told.
func (r *reader) reject(records int, reasons ...*Error) error {
	if r.onRejection == nil {
		return reasons[0]
	}
	r.onRejection(records, reasons)
	return nil
}
