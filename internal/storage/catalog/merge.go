package catalog

import (
	"errors"
	"fmt"
	"time"

	"github.com/tarnhq/tarn/internal/base/intervals"
)

// ErrNotLive means that a part was ended after the change that needs it was planned.
var ErrNotLive = errors.New("a file or an inlined slice was removed in the meantime")

// Merge is a file that holds exactly the rows of some parts.
type Merge struct {
	Inputs Parts
	Output NewFile
	// Task and Took are for the history of compactions.
	Task string
	Took time.Duration
}

// Merge ends the inputs and adds the output. Ending, unlike DuckDB's own deleting and
// backdating, is right for a reader that is between two of its catalog queries.
func (c *Change) Merge(m Merge) error {
	rowCount, _ := m.Inputs.Totals()
	if rowCount != m.Output.Rows {
		return fmt.Errorf("a merge of %s read %d rows of %d", m.Inputs.Table, m.Output.Rows, rowCount)
	}
	c.addFile(m.Output)
	c.recordCompaction(m)
	return c.end(m.Inputs, "merge_adjacent", "inline_flush")
}

// Drop removes the rows of some parts from the lake.
func (c *Change) Drop(parts Parts) error {
	var times []intervals.Span
	for _, extent := range parts.Extents() {
		times = append(times, extent.Times())
	}
	c.touch(parts.Table, times, true)
	return c.end(parts, "deleted_from_table", "inlined_delete")
}

// end takes parts out of this and later snapshots. The words are DuckLake's for what happened to the files and to the slices.
func (c *Change) end(parts Parts, fileWord, sliceWord string) error {
	ended := 0
	for _, file := range parts.Files {
		c.note(fileWord, parts.Table.ID)
		ended += int(c.exec("UPDATE ducklake_data_file SET end_snapshot = $1 WHERE data_file_id = $2 AND end_snapshot IS NULL", c.Snapshot, file.ID))
	}
	for _, slice := range parts.Slices {
		c.note(sliceWord, parts.Table.ID)
		ended += int(c.exec("UPDATE tarn_inlined_slice SET end_snapshot = $1 WHERE slice_id = $2 AND end_snapshot IS NULL", c.Snapshot, slice.ID))
		c.exec("UPDATE "+parts.Table.inlinedTable+" SET end_snapshot = $1 WHERE row_id >= $2 AND row_id < $3", c.Snapshot, slice.firstRowID, slice.firstRowID+slice.Rows)
	}
	if ended != len(parts.Files)+len(parts.Slices) {
		return ErrNotLive
	}
	return nil
}
