package dashboard

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/explore"
)

// choice is what a variable stands for: some values, or anything at all.
type choice struct {
	values   []string
	anything bool
}

// scope is what the references in a query stand for. Values come from links and from telemetry, so each
// language has a file here that makes them literals, which cannot change the shape of a query.
type scope struct {
	variables []Variable
	choose    func(Variable) (choice, error)
	period    explore.Period
	step      time.Duration
	// hasPlaceholders says that the values are made up, to check a query.
	hasPlaceholders bool
}

// referencePattern is $name or ${name}. With a second $ before it, it is that text.
const referencePattern = `\$?\$(?:[A-Za-z_]\w*|\{[A-Za-z_]\w*\})`

var reference = regexp.MustCompile(referencePattern)

func nameIn(ref string) string { return strings.Trim(ref[1:], "{}") }

func (s scope) find(name string) (Variable, bool) {
	if i := slices.IndexFunc(s.variables, func(v Variable) bool { return v.Name == name }); i >= 0 {
		return s.variables[i], true
	}
	return Variable{}, false
}

func (s scope) lookUp(ref string) (Variable, choice, error) {
	v, found := s.find(nameIn(ref))
	if !found {
		names := []string{}
		for _, v := range s.variables {
			names = append(names, "$"+v.Name)
		}
		return v, choice{}, errs.BadInput.Errorf("there is no variable %s; this query can use %s", ref, cmp.Or(strings.Join(names, ", "), "none yet"))
	}
	c, err := s.choose(v)
	return v, c, err
}

// singleValue is the value of a reference in a place that takes only one. If the variable can have several, otherwise ends the error.
func (s scope) singleValue(ref, otherwise string) (string, error) {
	v, c, err := s.lookUp(ref)
	if err != nil {
		return "", err
	}
	if v.Multiple {
		return "", errs.BadInput.Errorf("%s can have several values, so %s", ref, otherwise)
	}
	return c.values[0], nil
}

// maxFilledBytes bounds a query with its variables filled in, since each of many references may stand for many values.
const maxFilledBytes = 4 << 20

var errFilledTooLong = errs.TooLarge.Errorf("with its variables filled in, the query is longer than %d bytes", maxFilledBytes)

// rewrite replaces each match, and stops at the first error.
func rewrite(pattern *regexp.Regexp, text string, replace func(match string) (string, error)) (out string, err error) {
	filled := 0
	out = pattern.ReplaceAllStringFunc(text, func(match string) (replacement string) {
		if err == nil {
			replacement, err = replace(match)
			filled += len(replacement)
		}
		if filled > maxFilledBytes {
			err = errFilledTooLong
		}
		return replacement
	})
	return out, err
}

// inText fills the references inside a string. One that names no variable is text, as in a JSON path.
func (s scope) inText(text, otherwise string) (string, error) {
	return rewrite(reference, text, func(ref string) (string, error) {
		if _, found := s.find(nameIn(ref)); !found {
			return strings.Replace(ref, "$$", "$", 1), nil
		}
		return s.singleValue(ref, otherwise)
	})
}

// inPattern fills the references in a regular expression with patterns that match their values alone.
// If the text is literal, it is turned into a pattern too.
func (s scope) inPattern(text string, literal bool) (string, error) {
	var out strings.Builder
	between := func(part string) {
		if literal {
			part = regexp.QuoteMeta(part)
		}
		out.WriteString(part)
	}
	last := 0
	for _, at := range reference.FindAllStringIndex(text, -1) {
		between(text[last:at[0]])
		ref := text[at[0]:at[1]]
		last = at[1]
		if strings.HasPrefix(ref, "$$") {
			between(ref[1:])
			continue
		}
		_, c, err := s.lookUp(ref)
		if err != nil {
			return "", err
		}
		if c.anything {
			out.WriteString("(?s:.*)")
		} else {
			out.WriteString("(?:" + joinAs(regexp.QuoteMeta, c.values, "|") + ")")
		}
		if out.Len() > maxFilledBytes {
			return "", errFilledTooLong
		}
	}
	between(text[last:])
	return out.String(), nil
}

func joinAs(spell func(string) string, values []string, separator string) string {
	spelled := make([]string, len(values))
	for i, value := range values {
		spelled[i] = spell(value)
	}
	return strings.Join(spelled, separator)
}

// builtInDuration is the value of $__interval, $__range or $__rate_interval. They have Grafana's names, so that PromQL can be pasted.
func (s scope) builtInDuration(ref string) (time.Duration, bool) {
	// A rate needs two points, and SDKs send one a minute.
	const export = time.Minute
	length, found := map[string]time.Duration{
		"__interval": s.step, "__range": s.period.To.Sub(s.period.From), "__rate_interval": max(s.step+export, 3*export),
	}[nameIn(ref)]
	return max(length, time.Millisecond), found
}
