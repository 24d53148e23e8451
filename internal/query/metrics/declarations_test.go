package metrics

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
)

func TestTheSearchForDeclarationsIsBounded(t *testing.T) {
	const hour, day = declaredWithin, 24 * declaredWithin
	search := func(rowsADay int64) intervals.Set {
		var parts catalog.Parts
		for n := range int64(100) {
			parts.Files = append(parts.Files, catalog.File{Rows: rowsADay, Extent: datafile.Extent{MinTime: n * day, MaxTime: n*day + 20*hour}})
		}
		return timesOfDeclarations(parts, catalog.TimeRange{From: day, To: day + 1}, 200*day)
	}
	around, newest := intervals.Span{From: day - hour, To: day + 1 + hour}, 99*day+20*hour
	require.Equal(t, intervals.Set{around, {From: newest - hour, To: newest}}, search(1e9))
	require.Equal(t, intervals.Set{around, {From: 97 * day, To: newest}}, search(1e7))
	require.Equal(t, intervals.Set{{From: 0, To: newest}}, search(1e3))
}
