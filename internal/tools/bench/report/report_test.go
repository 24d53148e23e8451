package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheTableJudgesRatiosOfMedians(t *testing.T) {
	figures := Figures{
		{"speed", "Tarn"}: {10, 123456, 250000}, {"speed", "Peer"}: {246912, 1, 900000},
		{"memory", "Tarn"}: {1024},
	}
	var out strings.Builder
	figures.WriteTable(&out, []Row{
		{"speed", "Tarn", "Peer", AtLeast(0.5)},
		{"speed", "Tarn", "Peer", AtLeast(0.51)},
		{"speed", "Tarn", "Peer", AtMost(1.0 / 15)},
		{"speed", "Tarn", "Absent", AtLeast(1)},
		{"memory", "Tarn", "", Under(1024)},
		{"unmeasured", "Tarn", "Peer", AtMost(1)},
	})
	assert.Equal(t, `| Measure | Tarn | Compared with | Ratio | Target | Result |
|---|---|---|---|---|---|
| speed | 123,500 | 246,900 (Peer) | 0.5 × | at least 0.5 | met |
| speed | 123,500 | 246,900 (Peer) | 0.5 × | at least 0.51 | **missed** |
| speed | 123,500 | 246,900 (Peer) | 0.5 × | at most 0.0667 | **missed** |
| speed | 123,500 |  |  | at least 1 |  |
| memory | 1,024 |  |  | under 1,024 | **missed** |
`, out.String())
}
