package memory

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestGrowthIsTheHeadroomOrWhatIsScanned(t *testing.T) {
	const mib = 1 << 20
	assert.Equal(t, 3200, percent(0, 0, 128*mib))
	assert.Equal(t, 400, percent(32*mib, 32*mib, 128*mib))
	assert.Equal(t, 25, percent(512*mib, 32*mib, 128*mib))
	assert.Equal(t, 100, percent(1024*mib, 1024*mib, 128*mib))
}

func TestTheTargetFollowsAPeakDownSlowly(t *testing.T) {
	var tuned tuner
	start := time.Unix(1000, 0)
	assert.Zero(t, tuned.belowPeak(400, start))
	assert.EqualValues(t, 300, tuned.belowPeak(100, start))
	assert.EqualValues(t, 100, tuned.belowPeak(100, start.Add(peakHalfLife)))
	assert.Zero(t, tuned.belowPeak(100, start.Add(3*peakHalfLife)))
}
