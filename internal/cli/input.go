package cli

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readText reads UTF-8, or whatever a byte-order mark says the text is. Editors on Windows add a mark, and
// PowerShell writes UTF-16.
func readText(input io.Reader) (string, error) {
	text, err := io.ReadAll(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	return string(text), err
}
