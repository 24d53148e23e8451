// Package otlpfile reads OTLP export requests from files, with the receiver's decoders. Compression, framing and signal
// are detected from the content. Text is UTF-8, unless a byte-order mark says that it is UTF-16.
package otlpfile

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// maxRequestBytes bounds one request after decompression, and with it the reader's memory.
const maxRequestBytes = 512 << 20

// Position is a place in decompressed input. Text has a Line and framed input a Frame, both counted
// from 1. Binary input has a byte Offset.
type Position struct {
	Line   int
	Frame  int
	Offset int64
}

func (p Position) String() string {
	switch {
	case p.Line > 0:
		return fmt.Sprintf("line %d", p.Line)
	case p.Frame > 0:
		return fmt.Sprintf("frame %d at byte %d", p.Frame, p.Offset)
	}
	return fmt.Sprintf("byte %d", p.Offset)
}

// Error says where input is broken and why. Its text is safe for a terminal.
type Error struct {
	Position Position
	Err      error
}

func (e *Error) Error() string { return e.Position.String() + ": " + printable.String(e.Err.Error()) }

func (e *Error) Unwrap() error { return e.Err }

// Option adjusts Requests.
type Option func(*reader)

// AssumeSignal settles protobuf requests whose content fits several signals. It overrules no detection.
func AssumeSignal(signal otlpdata.Signal) Option {
	return func(r *reader) { r.assumed = signal }
}

// OnWarning reports what was readable but will not arrive as written, such as an unknown JSON field.
func OnWarning(warn func(*Error)) Option {
	return func(r *reader) { r.warn = warn }
}

// OnRejection reports the records of a request that cannot be read, and lets the reading go on with all others. Without
// it, the first is a failure. Where nobody can say how many records were left out, the count is too low.
func OnRejection(report func(records int, reasons []*Error)) Option {
	return func(r *reader) { r.onRejection = report }
}

// TrackPosition keeps *position at the start of the request that was yielded last.
func TrackPosition(position *Position) Option {
	return func(r *reader) { r.position = position }
}

// Requests yields the requests in input, holding one at a time. A failure holds an *Error, and ends the
// sequence. Requests so empty that they show no signal are skipped.
func Requests(input io.Reader, options ...Option) iter.Seq2[otlpdata.Request, error] {
	return func(yield func(otlpdata.Request, error) bool) {
		r := reader{yield: yield, limit: maxRequestBytes, warn: func(*Error) {}, position: new(Position)}
		for _, option := range options {
			option(&r)
		}
		source := &stickyReader{source: input}
		err := r.read(source)
		if err == nil || errors.Is(err, errStopped) {
			return
		}
		// Whatever is neither a limit nor a failure to read the source is the content's fault.
		if errs.KindOf(err) == errs.Internal && !errors.Is(err, source.err) {
			err = errs.BadInput.Wrap(err)
		}
		yield(otlpdata.Request{}, err)
	}
}

// ReadAll loads a whole file into memory.
func ReadAll(path string) ([]otlpdata.Request, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	var requests []otlpdata.Request
	for request, err := range Requests(file) {
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		requests = append(requests, request)
	}
	return requests, nil
}

// errStopped unwinds the reader when the caller leaves its loop.
var errStopped = errors.New("stopped")

// reader is one pass over one input.
type reader struct {
	yield    func(otlpdata.Request, error) bool
	limit    int
	assumed  otlpdata.Signal
	warn     func(*Error)
	position *Position

	onRejection func(records int, reasons []*Error)
}

func errTooLarge(limit int) error {
	return errs.TooLarge.Errorf("the request is larger than the limit of %s", humanize.IBytes(uint64(limit)))
}
