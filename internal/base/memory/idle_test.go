package memory

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMemoryIsReleasedAFewTimesAfterEachBurst(t *testing.T) {
	var w idleWatch
	var allocated uint64
	var due []int
	for look := range 20 {
		allocated += quietBytes / 2
		if look < 2 || look == 17 {
			allocated += quietBytes
		}
		if w.isDue(allocated) {
			due = append(due, look)
		}
	}
	assert.Equal(t, []int{2, 3, 4, 5, 6, 7, 18, 19}, due)
}
