package texttable

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func render(t *testing.T, rows [][]string, fit int) string {
	var out strings.Builder
	require.NoError(t, Print(&out, []Column{{Name: "name"}, {Name: "n", AlignRight: true}}, rows, fit))
	return out.String()
}

func TestAlignsByDisplayWidthAndEscapesControls(t *testing.T) {
	assert.Equal(t, `name         n
--------  ----
日本語       1
\x1b[2Jx  1000
`, render(t, [][]string{{"日本語", "1"}, {"\x1b[2Jx", "1000"}}, 0))
}

func TestCutsOnlyWhenAskedToFit(t *testing.T) {
	long := strings.Repeat("x", 300)
	assert.Contains(t, render(t, [][]string{{long, "1"}}, 0), long)
	assert.Contains(t, render(t, [][]string{{long, "1"}}, 60), "\n"+strings.Repeat("x", 56)+"…  1\n")
}
