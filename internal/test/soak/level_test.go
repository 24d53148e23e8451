package soak

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// gauge is something that must level off.
type gauge struct {
	name string
	// noise is a rise that proves nothing, however small the level.
	noise   float64
	read    func() float64
	samples []float64
}

func (s *capped) gauges() []*gauge {
	const mebibyte = 1 << 20
	return []*gauge{
		{name: "goroutines", noise: 8, read: func() float64 { return s.metric("go_goroutines") }},
		{name: "descriptors", noise: 8, read: func() float64 { return s.metric("process_open_fds") }},
		{name: "memory, MiB", noise: 24, read: func() float64 { return float64(s.memory("RssAnon")) / mebibyte }},
		{name: "files", noise: 30, read: func() float64 { return countFiles(s.DataDir) }},
		{name: "catalog, MiB", noise: 0.5, read: func() float64 {
			return sizeOf(s.t, filepath.Join(s.DataDir, "telemetry", "ducklake.sqlite*")) / mebibyte
		}},
	}
}

// marksStay is a little over the hour for which retention keeps its marks. Only a run of hours sees them level off.
const marksStay = 70 * time.Minute

func countFiles(directory string) (files float64) {
	_ = filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil //nolint:nilerr // files come and go meanwhile
		}
		if !strings.HasSuffix(path, retention.MarkSuffix) || time.Since(lake.NameTime(path)) > marksStay {
			files++
		}
		return nil
	})
	return files
}

func sizeOf(t *testing.T, pattern string) (bytes float64) {
	paths, _ := filepath.Glob(pattern)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			bytes += float64(info.Size())
		}
	}
	return bytes
}

// thirds has the median of each third of the samples.
func (g *gauge) thirds() (medians [3]float64) {
	for i := range medians {
		third := slices.Sorted(slices.Values(g.samples[i*len(g.samples)/3 : (i+1)*len(g.samples)/3]))
		medians[i] = third[len(third)/2]
	}
	return medians
}

// ceiling takes the first third for warming up, and the second for the level.
func (g *gauge) ceiling() float64 { return g.thirds()[1] + max(g.noise, g.thirds()[1]/10) }

func (g *gauge) levelsOff() bool { return g.thirds()[2] <= g.ceiling() }

func (g *gauge) String() string { return fmt.Sprintf("%s %.1f", g.name, g.thirds()) }

func TestASteadyRiseIsNotLevel(t *testing.T) {
	levelsOff := func(at func(second float64) float64) bool {
		g := gauge{noise: 8}
		for second := range 900 {
			g.samples = append(g.samples, at(float64(second)))
		}
		return g.levelsOff()
	}
	require.False(t, levelsOff(func(second float64) float64 { return 60 + second/30 }), "two more each minute")
	require.True(t, levelsOff(func(second float64) float64 { return min(second, 300) + float64(int(second)%60) }), "a rise, and then teeth")
}
