package plan

import (
	"regexp"
	"strconv"
)

// numberPattern matches the text that counts as a number, in Go and in DuckDB.
const numberPattern = `-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?`

// maxExactFloat is where doubles stop holding every integer.
const maxExactFloat = 1 << 53

var numberRegexp = regexp.MustCompile("^" + numberPattern + "$")

// SpellsNumber reports that text counts as a number, though it may be beyond the range of a double.
func SpellsNumber(text string) bool { return numberRegexp.MatchString(text) }

func parseNumber(text string) (double float64, isNumber bool) {
	double, err := strconv.ParseFloat(text, 64)
	return double, err == nil && SpellsNumber(text)
}
