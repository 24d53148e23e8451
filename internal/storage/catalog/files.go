package catalog

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/storage/datafile"
)

// NewFile is a published Parquet file that no snapshot holds yet.
type NewFile struct {
	Table Table
	// Path is relative to the table's prefix.
	Path string
	datafile.Summary
	datafile.Extent
	Layout      datafile.Layout
	SidecarSize int64
	// Node began the file, in a shared catalog.
	Node string
}

// Key names the file in the object store.
func (f NewFile) Key() string { return f.Table.Prefix() + f.Path }

// File is a Parquet file in the catalog.
type File struct {
	ID int64
	// Key names the file in the object store.
	Key         string
	Rows        int64
	Size        int64
	Checksum    string
	SidecarSize int64
	datafile.Extent
}

// TimeRange is in Unix microseconds, with both ends included.
type TimeRange = intervals.Span

// AllTime excludes nothing.
var AllTime = TimeRange{From: math.MinInt64, To: math.MaxInt64}

// FormatChecksum spells a checksum as the catalog does.
func FormatChecksum(sum uint64) string { return fmt.Sprintf("%016x", sum) }

// ParseChecksum is the inverse of FormatChecksum.
func ParseChecksum(text string) (uint64, error) {
	sum, err := strconv.ParseUint(text, 16, 64)
	return sum, errs.Damaged.Wrap(err)
}

// InsertFile adds a file of new rows, which lie within the times.
func (c *Change) InsertFile(f NewFile, times intervals.Set) {
	c.countInsert(f.Table, f.Rows, f.Size+f.SidecarSize)
	c.RecoverFile(f, times)
}

// RecoverFile is InsertFile for rows that do not count as ingest.
func (c *Change) RecoverFile(f NewFile, times intervals.Set) {
	c.addFile(f)
	c.touch(f.Table, times, false)
	c.note("inserted_into_table", f.Table.ID)
}

func (c *Change) addFile(f NewFile) {
	c.checkWriter(f)
	id := c.takeFileID()
	table := f.Table
	firstRowID := c.takeRowIDs(table, f.Rows, f.Size)
	c.insert("ducklake_data_file", id, table.ID, c.Snapshot, nil, nil, f.Path, true, "parquet",
		f.Rows, f.Size, f.FooterSize, firstRowID, table.partitionID, nil, nil, nil)
	c.insert("tarn_file", slices.Concat([]any{id, FormatChecksum(f.Checksum), f.SidecarSize}, extentValues(f.Extent), []any{asJSON[datafile.Layout]{&f.Layout}})...)
	year, month, day := time.UnixMicro(f.MinTime).UTC().Date()
	for i, value := range [len(partitionTransforms)]int{year, int(month), day} {
		c.insert("ducklake_file_partition_value", id, table.ID, i, strconv.Itoa(value))
	}
	// There are no table-wide column statistics: DuckDB answers min() and max() from
	// those, so they would have to stay exact through retention.
	for _, s := range f.Stats {
		low, high := boundsText(s)
		c.insert("ducklake_file_column_stats", id, table.ID, s.Column.FieldID, s.Size, f.Rows-s.Nulls, s.Nulls, low, high, nil, nil)
	}
}

// boundsText returns NULLs, which are always safe, for bounds that text could misstate.
func boundsText(s datafile.ColumnStats) (low, high any) {
	switch {
	case s.Min == nil || strings.ContainsRune(s.Min.Text+s.Max.Text, 0):
		return nil, nil
	case s.Column.HoldsBytes():
		return s.Min.Text, s.Max.Text
	default:
		return wordText(s.Column.Type, s.Min.Word), wordText(s.Column.Type, s.Max.Word)
	}
}

// visibleAt is the condition that a row of table $1 belongs to snapshot $2.
const visibleAt = "table_id = $1 AND begin_snapshot <= $2 AND (end_snapshot IS NULL OR end_snapshot > $2)"

// DataFiles lists a snapshot's files that may hold rows in the range, and counts the others.
func (c *Catalog) DataFiles(ctx context.Context, table Table, snapshot int64, within TimeRange) (files []File, skipped int, err error) {
	files, err = collect(ctx, c.reader, func(f *File) []any {
		return append([]any{&f.ID, &f.Key, &f.Rows, &f.Size, &f.Checksum, &f.SidecarSize}, extentFields(&f.Extent)...)
	}, `SELECT data_file_id, path, record_count, file_size_bytes, checksum, sidecar_bytes, `+extentColumns+`
		FROM ducklake_data_file JOIN tarn_file USING (data_file_id)
		WHERE `+visibleAt+` AND max_time >= $3 AND min_time <= $4 ORDER BY data_file_id`,
		table.ID, snapshot, within.From, within.To)
	if err != nil {
		return nil, 0, err
	}
	for i := range files {
		files[i].Key = table.Prefix() + files[i].Key
	}
	var all, described int
	err = c.reader.QueryRowContext(ctx, `SELECT count(*), count(checksum)
		FROM ducklake_data_file LEFT JOIN tarn_file USING (data_file_id) WHERE `+visibleAt, table.ID, snapshot).Scan(&all, &described)
	if err == nil && described != all {
		err = foreignChange(table, hasAddedFiles)
	}
	return files, all - len(files), err
}

// Layout returns what a file knows of its keys.
func (c *Catalog) Layout(ctx context.Context, file File) (layout datafile.Layout, err error) {
	err = c.reader.QueryRowContext(ctx, "SELECT layout FROM tarn_file WHERE data_file_id = $1", file.ID).Scan(asJSON[datafile.Layout]{&layout})
	return layout, err
}

// Bounds are a column's least and greatest value in a file, as the catalog spells them.
type Bounds struct{ Min, Max string }

// Facts are what the catalog knows of a file's content.
type Facts struct {
	Layout datafile.Layout
	// Bounds are by field id.
	Bounds map[int]Bounds
}

// Facts reads what the catalog knows of a file's content.
func (c *Catalog) Facts(ctx context.Context, file File) (facts Facts, err error) {
	if facts.Layout, err = c.Layout(ctx, file); err != nil {
		return facts, err
	}
	type column struct {
		id int
		Bounds
	}
	columns, err := collect(ctx, c.reader, func(c *column) []any { return []any{&c.id, &c.Min, &c.Max} },
		"SELECT column_id, min_value, max_value FROM ducklake_file_column_stats WHERE data_file_id = $1 AND min_value IS NOT NULL", file.ID)
	facts.Bounds = map[int]Bounds{}
	for _, c := range columns {
		facts.Bounds[c.id] = c.Bounds
	}
	return facts, err
}

const extentColumns = "min_time, max_time, first_arrival, last_arrival, merged_at, ranges"

func extentValues(e datafile.Extent) []any {
	return []any{e.MinTime, e.MaxTime, e.FirstArrival, e.LastArrival, e.MergedAt, asJSON[[]datafile.Range]{&e.Ranges}}
}

func extentFields(e *datafile.Extent) []any {
	return []any{&e.MinTime, &e.MaxTime, &e.FirstArrival, &e.LastArrival, &e.MergedAt, asJSON[[]datafile.Range]{&e.Ranges}}
}
