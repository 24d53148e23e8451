package dashboard

import (
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/filter"
)

// always holds for every span and log.
var always = filter.Comparison{Key: filter.Key{Name: "service"}, Op: filter.Exists}

func (s scope) aggregate(a PanelAggregate) (PanelAggregate, error) {
	filled := a
	var err error
	if filled.Filter, err = s.filter(a.Filter); err != nil {
		return a, err
	}
	filled.GroupBy = nil
	for _, key := range a.GroupBy {
		keys := choice{values: []string{key}}
		if isReference(key) {
			_, keys, err = s.lookUp(key)
			if err == nil && keys.anything {
				err = errs.BadInput.Errorf("choose the keys in %s", key)
			}
		}
		if err != nil {
			return a, err
		}
		filled.GroupBy = append(filled.GroupBy, keys.values...)
	}
	return filled, nil
}

func isReference(text string) bool {
	return text != "" && reference.FindString(text) == text && !strings.HasPrefix(text, "$$")
}

// filter fills a filter's tree, and writes it out again.
func (s scope) filter(text string) (string, error) {
	tree, err := filter.Parse(text)
	if err != nil || !reference.MatchString(text) {
		return text, err
	}
	if tree, err = s.fill(tree); err != nil {
		return "", err
	}
	parts, isAnd := tree.(filter.And)
	if !isAnd {
		parts = filter.And{tree}
	}
	return slices.DeleteFunc(parts, func(part filter.Expr) bool { return part.String() == always.String() }).String(), nil
}

func (s scope) fillEach(parts []filter.Expr) (err error) {
	for i := 0; i < len(parts) && err == nil; i++ {
		parts[i], err = s.fill(parts[i])
	}
	return err
}

func (s scope) fill(tree filter.Expr) (filter.Expr, error) {
	switch node := tree.(type) {
	case filter.And:
		return node, s.fillEach(node)
	case filter.Or:
		return node, s.fillEach(node)
	case filter.Not:
		inner, err := s.fill(node.Expr)
		return filter.Not{Expr: inner}, err
	case filter.Text:
		c, err := s.alternatives(string(node))
		if c.anything {
			return always, err
		}
		var either filter.Or
		for _, text := range c.values {
			either = append(either, filter.Text(text))
		}
		return either, err
	default:
		comparison := node.(filter.Comparison)
		filled, err := s.compare(comparison)
		// A value that is made up may not suit its key.
		if s.hasPlaceholders && slices.ContainsFunc(comparison.Values, func(v filter.Value) bool { return reference.MatchString(v.Text) }) {
			return always, err
		}
		return filled, err
	}
}

func (s scope) alternatives(text string) (choice, error) {
	if isReference(text) {
		_, c, err := s.lookUp(text)
		return c, err
	}
	text, err := s.inText(text, "it must be the whole value, as in service=$service")
	return choice{values: []string{text}}, err
}

// compare fills a comparison's values. If one of them stands for anything at all, the comparison always holds.
func (s scope) compare(c filter.Comparison) (filter.Expr, error) {
	filled := filter.Comparison{Key: c.Key, Op: c.Op}
	for _, value := range c.Values {
		options, err := s.operand(c.Op, value.Text)
		if err != nil || options.anything {
			return always, err
		}
		for _, text := range options.values {
			filled.Values = append(filled.Values, filter.Value{Text: text})
		}
	}
	return filled, nil
}

// operand fills one value of a comparison. Only with = can it become several.
func (s scope) operand(op filter.Op, text string) (choice, error) {
	var err error
	switch {
	case op == filter.Equal:
		return s.alternatives(text)
	case op == filter.Matches:
		text, err = s.inPattern(text, false)
	case isReference(text):
		text, err = s.singleValue(text, "it works with = and ~, but not with "+string(op))
	default:
		text, err = s.inText(text, "it works only with = and ~")
	}
	return choice{values: []string{text}}, err
}
