package dashboard

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/util/strutil"

	"github.com/tarnhq/tarn/internal/base/errs"
)

var (
	// promQLToken is a string with the matcher's operator before it, a comment, or a reference. A string need not be closed,
	// or the search would go to the end of the text from each quote.
	promQLToken = regexp.MustCompile(`(?:(=~|!~|!=|=)\s*)?("(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|` + "`[^`]*`?" + `)|#.*|` + referencePattern)
	// promQLWord is a name, a number or a duration.
	promQLWord = regexp.MustCompile(`^[\w.:]+$`)
)

func (s scope) promQL(text string) (string, error) {
	return rewrite(promQLToken, text, func(token string) (string, error) {
		parts := promQLToken.FindStringSubmatch(token)
		operator := parts[1]
		quoted := parts[2]
		switch {
		case token[0] == '$':
			return s.promQLWords(token)
		case !reference.MatchString(quoted):
			return token, nil
		}
		text, err := strutil.Unquote(quoted)
		switch {
		case err != nil:
			return "", errs.BadInput.Errorf("the string %s is not closed, or has a backslash that escapes nothing", quoted)
		case operator == "":
			text, err = s.inText(text, `it works only in a matcher, as in {job="$job"}`)
		default:
			text, err = s.inPattern(text, !strings.HasSuffix(operator, "~"))
			operator = operator[:1] + "~"
		}
		return operator + strconv.Quote(text), err
	})
}

// promQLWords fills a reference outside quotes, as in by ($labels) or [$window].
func (s scope) promQLWords(ref string) (string, error) {
	if length, found := s.builtInDuration(ref); found {
		return model.Duration(length).String(), nil
	}
	_, c, err := s.lookUp(ref)
	if err == nil && (c.anything || slices.ContainsFunc(c.values, func(value string) bool { return !promQLWord.MatchString(value) })) {
		err = errs.BadInput.Errorf(`outside quotes, %s must be a name, a number or a duration; in a matcher, write "%[1]s"`, ref)
	}
	return strings.Join(c.values, ", "), err
}
