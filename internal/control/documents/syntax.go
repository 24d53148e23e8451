package documents

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strconv"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// lineError is a mistake at a line of a file.
type lineError struct {
	line  int
	cause string
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.cause) }

func atLine(line int, format string, args ...any) error {
	return errs.BadInput.Wrap(&lineError{line, fmt.Sprintf(format, args...)})
}

func lineAt(text []byte, offset int64) int {
	return 1 + bytes.Count(text[:min(max(offset, 0), int64(len(text)))], []byte("\n"))
}

// JSON has a parser of its own, because YAML's refuses some of its escapes.
var (
	startsAsJSON  = regexp.MustCompile(`^\s*(\[\s*)?(\{\s*"|(\{\s*)?/[/*])`)
	yamlErrorHead = regexp.MustCompile(`^yaml: (line \d+: )?`)
)

const maxDocuments = 500

// parse returns the documents of a file: YAML's own, or the items of a list.
func parse(content []byte) ([]*yaml.Node, error) {
	// A byte-order mark says what the encoding is. Without one it is UTF-8, and nothing is guessed.
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, errs.BadInput.Wrap(err)
	}
	if err := checkUTF8(text); err != nil {
		return nil, err
	}
	parseRoots := parseYAML
	if startsAsJSON.Match(text) {
		parseRoots = parseJSON
	}
	roots, err := parseRoots(text)
	var all []*yaml.Node
	for _, root := range roots {
		if root.Kind == yaml.SequenceNode {
			all = append(all, root.Content...)
		} else if !isNull(root) {
			all = append(all, root)
		}
	}
	if len(all) > maxDocuments {
		return nil, atLine(all[maxDocuments].Line, "a file holds at most %d documents", maxDocuments)
	}
	return all, err
}

// checkUTF8 names the first line that is not text. The parsers would replace its bytes, or refuse them without a line.
func checkUTF8(text []byte) error {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return atLine(number, "the text is not UTF-8; save the file in that encoding")
		}
	}
	return nil
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

func parseYAML(text []byte) ([]*yaml.Node, error) {
	roots, err := decodeYAML(text)
	if err == nil {
		return roots, nil
	}
	// The parser names the line where the enclosing block starts. So this searches for the shortest run of lines, from
	// the first, that fails with the same error. The fault is in its last line.
	end := sort.Search(len(text), func(offset int) bool {
		rest, _, _ := bytes.Cut(text[offset:], []byte("\n"))
		_, prefixErr := decodeYAML(text[:min(offset+len(rest)+1, len(text))])
		return prefixErr != nil && prefixErr.Error() == err.Error()
	})
	return nil, syntaxError(text, lineAt(text, int64(end)), "YAML", yamlErrorHead.ReplaceAllString(err.Error(), ""))
}

func decodeYAML(text []byte) (roots []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			return nil, err
		}
		roots = append(roots, document.Content...)
	}
}

func parseJSON(text []byte) ([]*yaml.Node, error) {
	if syntax, found := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); found {
		return nil, syntaxError(text, lineAt(text, syntax.Offset-1), "JSON", syntax.Error())
	}
	r := jsonReader{text: text, decoder: json.NewDecoder(bytes.NewReader(text)), line: 1}
	r.decoder.UseNumber()
	return []*yaml.Node{r.node()}, nil
}

// jsonReader turns valid JSON into nodes, which know their lines.
type jsonReader struct {
	text    []byte
	decoder *json.Decoder
	line    int
	counted int64
}

func (r *jsonReader) node() *yaml.Node {
	token, _ := r.decoder.Token()
	r.line += bytes.Count(r.text[r.counted:r.decoder.InputOffset()], []byte("\n"))
	r.counted = r.decoder.InputOffset()
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case json.Delim:
		n.Kind = yaml.SequenceNode
		if token == '{' {
			n.Kind = yaml.MappingNode
		}
		for r.decoder.More() {
			n.Content = append(n.Content, r.node())
		}
		_, _ = r.decoder.Token()
	case string:
		n.Tag, n.Value = "!!str", token
	case json.Number:
		n.Value = token.String()
	case bool:
		n.Value = strconv.FormatBool(token)
	}
	return n
}
