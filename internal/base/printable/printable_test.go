package printable

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestString(t *testing.T) {
	check := func(input, want string) {
		t.Helper()
		assert.Equal(t, want, String(input))
		assert.Equal(t, want, String(want))
	}
	check(`café 🙂 "it's" C:\`, `café 🙂 "it's" C:\`)
	check("\x1b[2J\r\n", `\x1b[2J\r\n`)
	check("\u009b\u202e", `\u009b\u202e`)
	check("\x9b\xff", `\x9b\xff`)
}

func TestExcerptCutsBetweenCharacters(t *testing.T) {
	assert.Equal(t, "éé...", Excerpt("éééé", 3))
	assert.Equal(t, "éé", Excerpt("éé", 4))
}
