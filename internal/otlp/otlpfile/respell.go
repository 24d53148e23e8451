package otlpfile

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
)

var (
	wholeNumber = regexp.MustCompile(`^(-?\d+)\.0+$`)
	digits      = regexp.MustCompile(`^(0|[1-9]\d*)$`)
	// escapedSlash must not match an escaped backslash before a slash, which respelling keeps.
	escapedSlash = regexp.MustCompile(`[^\\]\\/`)
	enumKeys     = []string{"kind", "code", "severityNumber", "severity_number", "aggregationTemporality", "aggregation_temporality"}
)

// respell rewrites what other programs write, with one clear meaning, but pdata refuses: null for an
// absent field, 2.0 for 2, "2" for an enum, and \/ in base64. It is slow, so it is only a fallback.
func respell(text []byte) (respelled []byte, changed bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var tree any
	if decoder.Decode(&tree) != nil {
		return nil, false
	}
	s := speller{changed: escapedSlash.Match(text)}
	respelled, err := json.Marshal(s.value("", tree))
	return respelled, s.changed && err == nil
}

type speller struct {
	changed bool
}

func (s *speller) value(key string, value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, member := range v {
			if member == nil {
				delete(v, key)
				s.changed = true
			} else {
				v[key] = s.value(key, member)
			}
		}
	case []any:
		for i, element := range v {
			v[i] = s.value(key, element)
		}
	case json.Number:
		if match := wholeNumber.FindStringSubmatch(string(v)); match != nil {
			s.changed = true
			return json.Number(match[1])
		}
	case string:
		if slices.Contains(enumKeys, key) && digits.MatchString(v) {
			s.changed = true
			return json.Number(v)
		}
	}
	return value
}
