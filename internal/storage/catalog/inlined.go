package catalog

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// NewSlice is a few rows of one day, ready to be inlined in the catalog.
type NewSlice struct {
	Table Table
	datafile.Extent
	times intervals.Set
	size  int64
	rows  [][]any
}

// Slice is the rows that one flush inlined for a table and a day. They begin and end together.
type Slice struct {
	ID         int64
	Rows       int64
	Size       int64
	firstRowID int64
	datafile.Extent
}

// bookkeepingColumns come first in an inlined table: row_id, begin_snapshot, end_snapshot.
const bookkeepingColumns = 3

// PrepareSlice copies the rows into the catalog's spelling, so that the commit only has to insert them.
func PrepareSlice(table Table, selection rows.Selection, extent datafile.Extent) NewSlice {
	slice := NewSlice{Table: table, Extent: extent, times: selection.Times(), size: selection.ExpandedSize()}
	for _, row := range selection.Rows {
		values := make([]any, bookkeepingColumns, bookkeepingColumns+len(table.Schema.Columns))
		for _, c := range table.Schema.Columns {
			values = append(values, inlinedValue(c, table.kindOf(c), selection.Vector(c), row))
		}
		slice.rows = append(slice.rows, values)
	}
	return slice
}

// kindOf is the kind of an inlined column, as in ddl.go.
func (t Table) kindOf(c *schema.Column) string {
	switch {
	case t.shared:
		return postgresKind(c)
	case storedAsInteger(c):
		return ""
	default:
		return "text"
	}
}

func inlinedValue(c *schema.Column, kind string, v *rows.Vector, row int32) any {
	ref := v.Ref(row)
	switch {
	case ref == rows.Null:
		return nil
	case c.Is(schema.List):
		return listText(c.Type, v.Bytes(ref))
	case kind == "bytes":
		return append([]byte{}, v.Bytes(ref)...)
	case c.HoldsBytes():
		return string(v.Bytes(ref))
	case kind == "bool":
		return v.Word(ref) != 0
	case kind == "float":
		return rows.WordFloat(v.Word(ref))
	case kind == "text":
		return wordText(c.Type, v.Word(ref))
	default:
		return v.Word(ref)
	}
}

func (tx *Tx) createInlinedTable(t Table) {
	columns := []string{"row_id", lifetime}
	for _, column := range t.Schema.Columns {
		columns = append(columns, column.Name+":"+t.kindOf(column))
	}
	tx.exec(createTableSQL(typesOf(t.shared), t.inlinedTable, strings.Join(columns, " ")))
	tx.exec(fmt.Sprintf("CREATE INDEX %s ON %s (row_id)", strings.Replace(t.inlinedTable, "ducklake_inlined_data", "tarn_inlined_rows", 1), t.inlinedTable))
}

// InsertSlice adds new rows to the catalog itself.
func (c *Change) InsertSlice(s NewSlice) {
	count := int64(len(s.rows))
	first := c.takeRowIDs(s.Table, count, 0)
	c.insert("tarn_inlined_slice", append([]any{c.takeFileID(), s.Table.ID, c.Snapshot, nil, first, count, s.size}, extentValues(s.Extent)...)...)
	c.note("inlined_insert", s.Table.ID)
	c.touch(s.Table, s.times, false)
	c.countInsert(s.Table, count, s.size)
	c.insertRows(s, first, c.Snapshot)
}

func (tx *Tx) insertRows(s NewSlice, firstRowID, snapshot int64) {
	for i, row := range s.rows {
		row[0], row[1] = firstRowID+int64(i), snapshot
		if tx.shared {
			tx.insert(s.Table.inlinedTable, row...)
		}
	}
	if tx.err != nil || tx.shared {
		return
	}
	var insert *sql.Stmt
	insert, tx.err = tx.sql.PrepareContext(tx.ctx, insertSQL(s.Table.inlinedTable, len(s.rows[0])))
	if tx.err != nil {
		return
	}
	defer insert.Close()
	for i := 0; i < len(s.rows) && tx.err == nil; i++ {
		_, tx.err = insert.ExecContext(tx.ctx, s.rows[i]...)
	}
}

// Slices lists a snapshot's inlined slices, oldest first.
func (c *Catalog) Slices(ctx context.Context, table Table, snapshot int64) ([]Slice, error) {
	return collect(ctx, c.reader, func(s *Slice) []any {
		return append([]any{&s.ID, &s.Rows, &s.Size, &s.firstRowID}, extentFields(&s.Extent)...)
	}, "SELECT slice_id, record_count, size_bytes, row_id_start, "+extentColumns+
		" FROM tarn_inlined_slice WHERE "+visibleAt+" ORDER BY slice_id", table.ID, snapshot)
}

// ReadSlice adds a slice's rows to the batch. After an error the batch must be reset.
// It gives up on a silent server by itself, so a caller may pass a context that never ends.
func (c *Catalog) ReadSlice(ctx context.Context, table Table, slice Slice, batch *rows.Batch) error {
	firstRow := batch.Len
	err := c.within(ctx, ReadTimeout, func(ctx context.Context) error { return c.readInlined(ctx, table, slice, batch) })
	if err == nil && int64(batch.Len-firstRow) != slice.Rows {
		return foreignChange(table, "has lost inlined rows to another program")
	}
	return err
}

func (c *Catalog) readInlined(ctx context.Context, table Table, slice Slice, batch *rows.Batch) error {
	// Another program's UPDATE adds a later row with the same id.
	result, err := c.reader.QueryContext(ctx, "SELECT * FROM "+table.inlinedTable+` WHERE row_id >= $1 AND row_id < $2
		AND begin_snapshot = (SELECT begin_snapshot FROM tarn_inlined_slice WHERE slice_id = $3) ORDER BY row_id`,
		slice.firstRowID, slice.firstRowID+slice.Rows, slice.ID)
	if err != nil {
		return err
	}
	defer result.Close()
	values := make([]any, bookkeepingColumns+len(table.Schema.Columns))
	targets := make([]any, len(values))
	for i := range values {
		targets[i] = &values[i]
	}
	for ; result.Next(); batch.Len++ {
		if err := result.Scan(targets...); err != nil {
			return err
		}
		for i, column := range table.Schema.Columns {
			if err := setInlined(batch.Vector(column), column, batch.Len, values[bookkeepingColumns+i]); err != nil {
				return errs.Damaged.Errorf("inlined row %v of %s, column %s: %w", values[0], table, column.Name, err)
			}
		}
	}
	return result.Err()
}

func setInlined(v *rows.Vector, c *schema.Column, row int, stored any) error {
	switch native := stored.(type) {
	case []byte:
		stored = string(native)
	case bool:
		stored = rows.BoolWord(native)
	case float64:
		stored = wordText(schema.Float64, rows.FloatWord(native))
	}
	text, isText := stored.(string)
	word, isWord := stored.(int64)
	var err error
	switch {
	case stored == nil && c.Is(schema.Nullable):
	case isWord && storedAsInteger(c):
		v.SetWord(row, word)
	case !isText:
		err = fmt.Errorf("unexpected value %v", stored)
	case c.Is(schema.List):
		var list []byte
		list, err = parseList(c.Type, text)
		v.SetBytes(row, list)
	case c.HoldsBytes():
		v.SetString(row, text)
	default:
		word, err = parseWord(c.Type, text)
		v.SetWord(row, word)
	}
	return err
}
