package otlpfile

import (
	"errors"
	"unicode/utf8"

	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
)

// decodeJSON emits a request for each signal in an object.
func (r *reader) decodeJSON(doc document) error {
	requests, err := otlpdecode.FromAnyJSON(doc.text)
	if _, isBroken := errors.AsType[*otlpdecode.SyntaxError](err); isBroken {
		return doc.explain(err)
	}
	if err != nil { // the objects after it may be OTLP
		return r.reject(0, &Error{doc.start, err})
	}
	if !utf8.Valid(doc.text) {
		r.warn(&Error{doc.start, errors.New("the text is not all UTF-8; Tarn stores U+FFFD for the bytes that are not")})
	}
	for _, request := range requests {
		if err := r.emit(decode(request), doc); err != nil {
			return err
		}
	}
	return nil
}
