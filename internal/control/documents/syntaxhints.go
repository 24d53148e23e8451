package documents

import (
	"bytes"
	"regexp"
)

// commonMistakes are what typing and pasting often leave in a file. A parser's own message does not name them.
var commonMistakes = []struct {
	// format is YAML or JSON, or empty for both.
	format  string
	pattern *regexp.Regexp
	cause   string
}{
	{"", regexp.MustCompile("(?m)^```"), "remove the lines of ``` around the document"},
	{"", regexp.MustCompile(`(?m)^[ -]*("?\w+"?:)?\x{A0}`), "there is a no-break space; type an ordinary one in its place"},
	{"YAML", regexp.MustCompile(`(?m)^ *\t`), "indent with spaces, not tabs"},
	{"JSON", regexp.MustCompile(`(?m)(^|[ \t,])/[/*]`), "it has no comments; remove this one, or write YAML"},
	{"JSON", regexp.MustCompile(`,\s*[}\]]`), "remove the comma after the last item"},
}

// syntaxError names a common mistake in the line where a parser gave up, or in the one before. Failing that, it gives the parser's cause.
func syntaxError(text []byte, line int, format, cause string) error {
	first := max(line-1, 1)
	near := bytes.Join(bytes.SplitN(text, []byte("\n"), line+1)[first-1:line], []byte("\n"))
	for _, mistake := range commonMistakes {
		if mistake.format != "" && mistake.format != format {
			continue
		}
		if at := mistake.pattern.FindIndex(near); at != nil {
			line = first - 1 + lineAt(near, int64(at[0]))
			cause = mistake.cause
			break
		}
	}
	return atLine(line, "this is not valid %s: %s", format, cause)
}
