package rollup

import (
	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/rows"
)

const (
	// chunkRows bounds one transaction's time and memory, unless a single minute has more.
	chunkRows = 1_000_000
	// cleanRows is how many unchanged rows cost less to read again than a second transaction does.
	cleanRows = 20_000
)

// nextChunk picks the whole minutes to replace next: the newest that are due, and within one day unless they have no rows.
func nextChunk(due intervals.Set, parts catalog.Parts) intervals.Span {
	lastDay := rows.DayOf(due.Hull().To).Start().UnixMicro()
	dirty := due.Within(intervals.Span{From: lastDay, To: catalog.AllTime.To})
	if parts.Within(dirty.Hull()).Empty() {
		// Take all the minutes back to the newest that may have a row.
		empty := due.Hull()
		for _, older := range parts.Within(empty).Extents() {
			empty.From = max(empty.From, older.MaxTime-older.MaxTime%rows.MicrosPerMinute+rows.MicrosPerMinute)
		}
		return empty
	}
	for {
		chunk := dirty.Hull()
		minutes := chunk.Len() / rows.MicrosPerMinute
		all := estimateRows(parts, intervals.Set{chunk})
		if minutes == 1 || all <= chunkRows && all-estimateRows(parts, dirty) <= cleanRows {
			return chunk
		}
		// Try the newer half.
		dirty = dirty.Within(intervals.Span{From: chunk.From + minutes/2*rows.MicrosPerMinute, To: chunk.To})
	}
}

// estimateRows supposes that each file's rows are spread evenly over its times.
func estimateRows(parts catalog.Parts, times intervals.Set) (estimate float64) {
	for _, file := range parts.Files {
		estimate += float64(file.Rows) * float64(times.Within(file.Times()).Len()) / float64(file.Times().Len())
	}
	return estimate
}
