// Package otlpdecode reads an OTLP export request, as protobuf or JSON, into a record.Sink. It allocates nothing for a
// sound record, and one odd record never costs its neighbours:
//
//   - A value that is odd is mended or left out, with a record.Note.
//   - A record that cannot be read is rejected, and the Outcome says where and why.
//   - Only a request whose outer structure is broken fails whole.
//
// JSON is first rewritten as protobuf, so that both encodings share every rule. So is a trace as Jaeger returns it.
package otlpdecode

import (
	"fmt"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/record"
)

// Request is an export request as protobuf. It refers to the body that it was made from.
type Request struct {
	Signal otlpdata.Signal
	wire   string
	// remarks are about the JSON that it came as, if it did.
	remarks []remark
	// held is the memory that the JSON still takes.
	held int64
}

// FromProto wraps a body, which is not read yet.
func FromProto(signal otlpdata.Signal, body []byte) Request {
	return Request{Signal: signal, wire: asString(body)}
}

// WireSize is the request's length as uncompressed protobuf.
func (r Request) WireSize() int { return len(r.wire) }

// Records counts the spans, log records or points without decoding them.
func (r Request) Records() (records int) {
	s := signals[r.Signal]
	for f := (fields{rest: r.wire}); f.next(); {
		if f.tag == resourcesField {
			records += s.countResource(f.text)
		}
	}
	return records
}

// Decode passes the records to a sink. After an error, what the sink has taken must be dropped.
//
// A request from which nothing could be read is an error, unless it was empty.
func (r Request) Decode(sink record.Sink, budget Budget) (Outcome, error) {
	d := decoder{sink: sink, signal: signals[r.Signal], remarks: r.remarks, meter: meter{Budget: budget}}
	d.spend(r.held + byteCost*int64(len(r.wire)))
	if budget.ForPdata {
		d.spend(pdataByteCost * int64(len(r.wire)))
	}
	d.request(r.wire)
	switch {
	case d.failure != nil:
		return d.Outcome, d.failure
	case d.Records == 0 && len(d.Problems) > 0:
		return d.Outcome, errs.BadInput.Errorf("no %s could be read: %s", d.signal.noun, d.describeProblems())
	default:
		return d.Outcome, nil
	}
}

// Outcome is what became of a request's records.
type Outcome struct {
	// Records is how many spans, log records or points the sink got, and Rejected how many it did not.
	Records, Rejected int
	// Mended is how many records, resources, scopes and metrics have a record.Note.
	Mended int
	// Problems are the first reasons for which something was left out, and MoreProblems counts the others.
	Problems     []Problem
	MoreProblems int
	// Unknown are the first fields that were ignored, as OTLP demands, with different names.
	Unknown []Problem
	// Warnings are the first that came with a download, from the backend that made it.
	Warnings []Problem
}

// Problem is a place in a request, and what is wrong there.
type Problem struct {
	// Path is like resourceSpans[0].scopeSpans[0].spans[7], and empty for the request itself.
	Path string
	// Offset is the position in JSON text, or else zero.
	Offset int
	// Cause is safe for a terminal.
	Cause string
}

func (p Problem) Error() string {
	if p.Path == "" {
		return p.Cause
	}
	return p.Path + ": " + p.Cause
}

// Message is the error_message of a partial success, and is empty if nothing was left out.
func (o Outcome) Message() string {
	if len(o.Problems) == 0 {
		return ""
	}
	return "the rest was accepted, but not " + o.describeProblems()
}

func (o Outcome) describeProblems() string {
	var parts []string
	for _, problem := range o.Problems {
		parts = append(parts, problem.Error())
	}
	if o.MoreProblems > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", o.MoreProblems))
	}
	return strings.Join(parts, "; ")
}
