package duckdb

import (
	"fmt"
	"strings"
)

// DuckDB's memory limit does not cover a value that one function call builds, and such a call
// cannot be interrupted. These macros hide the functions that turn a number into that much
// memory, so that a mistake such as range(1e10::BIGINT) is an error and does not end the process.
const (
	maxBuiltBytes    = 16 << 20
	maxBuiltElements = 1 << 20
)

var sizeGuards = []string{
	"CREATE MACRO repeat" + guarded("repeat", "v, N", "n::DOUBLE * strlen(v::VARCHAR)", maxBuiltBytes),
	"CREATE MACRO lpad" + guarded("lpad", "v, N, fill", "n", maxBuiltBytes),
	"CREATE MACRO rpad" + guarded("rpad", "v, N, fill", "n", maxBuiltBytes),
	resizeGuard("list_resize"),
	resizeGuard("array_resize"),
	seriesGuard("range"),
	seriesGuard("generate_series"),
}

// guarded is one overload, with the check in the argument named N. Around the call it would
// come too late: DuckDB folds a call on constants even in a branch that is not taken.
func guarded(function, arguments, size string, limit int) string {
	check := fmt.Sprintf("CASE WHEN %s > %d THEN error('%s would build a value that is too large') ELSE n END", size, limit, function)
	return fmt.Sprintf("(%s) AS system.main.%s(%s)", arguments, function, strings.Replace(arguments, "N", check, 1))
}

func resizeGuard(function string) string {
	return "CREATE MACRO " + function + guarded(function, "v, N", "n", maxBuiltElements) + ", " + guarded(function, "v, N, fill", "n", maxBuiltElements)
}

func seriesGuard(function string) string {
	// The three arguments are numbers, or two times and an interval, any of which may be written as text.
	magnitude := func(argument, otherType string) string {
		return fmt.Sprintf("coalesce(try_cast(%s::VARCHAR AS DOUBLE), epoch(try_cast(%[1]s::VARCHAR AS %s)))", argument, otherType)
	}
	steps := fmt.Sprintf("(%s - %s) / nullif(%s, 0)", magnitude("stop", "TIMESTAMP"), magnitude("n", "TIMESTAMP"), magnitude("step", "INTERVAL"))
	return "CREATE MACRO " + function + guarded(function, "N", "n", maxBuiltElements) + ", " +
		guarded(function, "N, stop", "stop::DOUBLE - n::DOUBLE", maxBuiltElements) + ", " + guarded(function, "N, stop, step", steps, maxBuiltElements)
}
