package notify

import (
	"cmp"
	"fmt"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/tarnhq/tarn/internal/control/documents"
)

// Matcher tests one label. An absent label is empty, and an expression must match the whole value.
type Matcher struct {
	Label string `json:"label" minLength:"1" maxLength:"200"`
	Op    string `json:"op,omitempty" enum:"=,!=,=~,!~" doc:"By default =. =~ and !~ take an RE2 expression"`
	Value string `json:"value" maxLength:"1000"`
}

// Matchers hold if all of them do.
type Matchers []Matcher

const maxMatchers = 20

var matchTypes = map[string]labels.MatchType{"=": labels.MatchEqual, "!=": labels.MatchNotEqual, "=~": labels.MatchRegexp, "!~": labels.MatchNotRegexp}

func (m Matcher) compile() (*labels.Matcher, error) {
	matchType, known := matchTypes[cmp.Or(m.Op, "=")]
	if !known {
		return nil, documents.At("op", "%q is none of =, !=, =~ and !~", m.Op)
	}
	compiled, err := labels.NewMatcher(matchType, m.Label, m.Value)
	return compiled, documents.Within("value", err)
}

// Check says what is wrong with the matchers, which are at a path.
func (all Matchers) Check(path string) error {
	if len(all) > maxMatchers {
		return documents.At(path, "there are %d matchers, and the limit is %d", len(all), maxMatchers)
	}
	for i, m := range all {
		if _, err := m.compile(); err != nil {
			return documents.Within(fmt.Sprintf("%s[%d]", path, i), err)
		}
	}
	return nil
}

// Compile returns the test of some labels. A matcher that Check would refuse matches nothing.
func (all Matchers) Compile() func(map[string]string) bool {
	compiled := make([]*labels.Matcher, len(all))
	for i, m := range all {
		compiled[i], _ = m.compile()
	}
	return func(set map[string]string) bool {
		for _, m := range compiled {
			if m == nil || !m.Matches(set[m.Name]) {
				return false
			}
		}
		return true
	}
}
