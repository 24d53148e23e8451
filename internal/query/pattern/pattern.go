// Package pattern finds the templates that log lines were printed from.
package pattern

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	// Variable matches a word that has a digit, with the dots, colons and hyphens inside an address, a time or a UUID.
	Variable = `(?:\w+[-])*\w*\d\w*(?:[-]\w+|[.:,]\d\w*)*`
	// Wildcard stands for what varies.
	Wildcard = "<*>"

	// minVariants is how many different words in one place show that it varies. Two may be two messages, as in "started" and "stopped".
	minVariants = 3
	// minFixedWords keeps short lines from collapsing into nothing.
	minFixedWords = 2
	// maxRounds is how many words without digits can vary in one template.
	maxRounds = 3
)

// Generalise takes lines in which Variable is masked, and returns the template of each. The result does not depend on their order.
func Generalise(lines []string) map[string]string {
	templates := map[string]string{}
	for _, line := range lines {
		templates[line] = strings.Join(strings.Fields(line), " ")
	}
	for range maxRounds {
		wider := widen(slices.Compact(slices.Sorted(maps.Values(templates))))
		for line, template := range templates {
			templates[line] = cmp.Or(wider[template], template)
		}
	}
	return templates
}

// widen masks, in each template, the one word in which it differs from the most others.
func widen(templates []string) map[string]string {
	// A shape is a template with one word left out.
	type shape struct{ before, after string }
	shapesOf := func(template string) (shapes []shape) {
		words := strings.Split(template, " ")
		fixed := len(slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == Wildcard }))
		start := 0
		for _, word := range words {
			end := start + len(word)
			if fixed > minFixedWords || word == Wildcard {
				shapes = append(shapes, shape{before: template[:start], after: template[end:]})
			}
			start = end + 1
		}
		return shapes
	}
	variants := map[shape]int{}
	for _, template := range templates {
		for _, s := range shapesOf(template) {
			variants[s]++
		}
	}
	wider := map[string]string{}
	for _, template := range templates {
		most := minVariants - 1
		for _, s := range shapesOf(template) {
			if variants[s] > most {
				most = variants[s]
				wider[template] = s.before + Wildcard + s.after
			}
		}
	}
	return wider
}

// Regexp matches the start of the lines of a template.
func Regexp(template string) string {
	if template == "" {
		return `^\s*$`
	}
	quoted := strings.NewReplacer(regexp.QuoteMeta(Wildcard), `\S*`, " ", `\s+`).Replace(regexp.QuoteMeta(template))
	return `^\s*` + quoted
}
