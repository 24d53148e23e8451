package otlpfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tarnhq/tarn/internal/base/printable"
)

// excerptBytes is how much of a file a message quotes.
const excerptBytes = 80

// document is the text of one JSON object. It turns the decoders' errors into positions in the file.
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

func (d document) syntaxError(err error) error {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return &Error{d.start, err}
	}
	end := min(int(syntax.Offset), len(d.text))
	culprit := max(0, end-1)
	at := d.at(culprit)
	if at.Line == d.start.Line+1 && bytes.HasSuffix(d.text[:end], []byte("\n{")) {
		// In JSON Lines, a line that was cut short shows only when the next begins.
		return &Error{d.start, fmt.Errorf("invalid JSON: the line ends inside its request, at `%s`", d.before(culprit))}
	}
	cause := fmt.Errorf("invalid JSON: %w, at `%s`", err, d.before(end))
	if at != d.start {
		cause = fmt.Errorf("%w, in the request that starts on %s", cause, d.start)
	}
	return &Error{at, cause}
}

// unfinished explains an object that never closed: by the syntax error that kept it open, or else by cause.
func (d document) unfinished(cause error) error {
	err := json.NewDecoder(bytes.NewReader(d.text)).Decode(new(struct{}))
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return d.syntaxError(err)
	}
	return &Error{d.start, cause}
}

// explain rewords an error from pdata, which has no offset but quotes the text on both sides of it:
//
//	OPERATION: CAUSE, error found in #N byte of ...|NEAR|..., bigger context ...|CONTEXT|...
//
// An error of any other form is passed on, at the start of the object.
func (d document) explain(err error) (Position, string) {
	cause, rest, _ := strings.Cut(err.Error(), ", error found in #")
	operation, detail, found := strings.Cut(cause, ": ")
	if found {
		cause = detail
	}
	cause = printable.Excerpt(cause, 2*excerptBytes)
	if strings.HasPrefix(operation, "ID.") {
		cause += " (a trace id is 32 hex digits and a span id 16, never base64)"
	}

	near, context, _ := strings.Cut(rest, "|..., bigger context ...|")
	number, near, _ := strings.Cut(near, " byte of ...|")
	context = strings.TrimSuffix(context, "|...")
	var inNear int
	_, scanErr := fmt.Sscan(number, &inNear)
	inText, inContext := bytes.Index(d.text, []byte(context)), strings.Index(context, near)
	if scanErr != nil || inText < 0 || inContext < 0 {
		return d.start, cause
	}
	offset := min(max(0, inText+inContext+inNear), len(d.text))
	return d.at(offset), fmt.Sprintf("%s, at `%s`", cause, d.before(offset))
}
