package pattern

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTemplates(t *testing.T) {
	want := map[string]string{
		"order 7f3a-bb-cafe-01 took 1.5s from 10.0.0.1:80.": "order <*> took <*> from <*>.",
		"user ann logged  in":                               "user <*> logged in", "user bob logged in": "user <*> logged in", "user eve logged in": "user <*> logged in",
		"server has started": "server has started", "server has stopped": "server has stopped",
		"cache hit": "cache hit", "cache miss": "cache miss", "cache full": "cache full", "(a.b)": "(a.b)",
	}
	lines, masked := slices.Collect(maps.Keys(want)), []string{}
	for _, line := range lines {
		masked = append(masked, regexp.MustCompile(Variable).ReplaceAllString(line, Wildcard))
	}
	templates := Generalise(masked)
	for i, line := range lines {
		require.Equal(t, want[line], templates[masked[i]])
		require.Regexp(t, Regexp(want[line]), line)
	}
}
