package otlpfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
)

// excerptBytes is how much of a file a message quotes.
const excerptBytes = 80

// document is one request, with its text if it is JSON. It turns the decoders' offsets into positions in the file.
type document struct {
	text  []byte
	start Position
}

func (d document) at(offset int) Position {
	at := d.start
	if at.Line > 0 {
		at.Line += bytes.Count(d.text[:offset], []byte("\n"))
	}
	return at
}

// before quotes the text that leads up to an offset, since a line number says little on a long line.
func (d document) before(offset int) string {
	text := string(d.text[max(0, offset-excerptBytes/2):offset])
	return printable.String(strings.Join(strings.Fields(text), " "))
}

// explain gives its place to an object that could not be read at all.
func (d document) explain(err error) error {
	syntax, ok := errors.AsType[*otlpdecode.SyntaxError](err)
	if !ok {
		return &Error{d.start, err}
	}
	at := d.at(syntax.Offset)
	if at.Line == d.start.Line+1 && bytes.HasPrefix(d.text[syntax.Offset-1:], []byte("\n{")) {
		// In JSON Lines, a line that was cut short shows only when the next begins.
		return &Error{d.start, fmt.Errorf("invalid JSON: the line ends inside its request, at `%s`", d.before(syntax.Offset))}
	}
	cause := fmt.Errorf("invalid JSON: %s, after `%s`", syntax.Cause, d.before(syntax.Offset))
	if at != d.start {
		cause = fmt.Errorf("%w, in the request that starts on %s", cause, d.start)
	}
	return &Error{at, cause}
}

// unfinished explains an object that never closed: by the syntax error that kept it open, or else by cause.
func (d document) unfinished(cause error) error {
	_, err := otlpdecode.FromAnyJSON(d.text)
	syntax, ok := errors.AsType[*otlpdecode.SyntaxError](err)
	if ok && bytes.ContainsAny(d.text[syntax.Offset:], ",:]}") { // or it is only the last word that is cut short
		return d.explain(err)
	}
	return &Error{d.start, cause}
}
