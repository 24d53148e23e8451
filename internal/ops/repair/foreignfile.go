package repair

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/panics"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

const (
	// snapshotFieldID is that of the column in which DuckDB's flushes and merges note the snapshot that added each row.
	snapshotFieldID = 2147483539
	noSnapshot      = -1
	// foreignStepRows are decoded at a time.
	foreignStepRows = 1024
)

var errMalformedFile = errs.Damaged.Errorf("it is not well-formed Parquet")

// readForeignFile visits each row of a table's file that another program wrote, with its snapshot or noSnapshot.
// The row is valid only during the visit. It uses parquet-go, since package pages reads only what Tarn writes.
func readForeignFile(ctx context.Context, store blob.Store, key string, table *schema.Table, visit func(row rows.Row, snapshot int64) error) (err error) {
	object, err := store.Open(ctx, key)
	if err != nil {
		return err
	}
	defer object.Close()
	source := &watchedReader{from: object}
	defer func() {
		if source.failure != nil {
			err = source.failure
		}
	}()
	defer panics.Contain(&err, errMalformedFile)
	file, err := parquet.OpenFile(source, object.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(256<<10))
	if err != nil {
		return err
	}
	decoder, err := newForeignDecoder(file.Root(), table)
	if err != nil {
		return err
	}
	for _, group := range file.RowGroups() {
		if err := decoder.readGroup(ctx, group, visit); err != nil {
			return err
		}
	}
	return nil
}

// watchedReader keeps a failure of the store, which the library could report as a fault of the file.
type watchedReader struct {
	from    io.ReaderAt
	failure error
}

func (w *watchedReader) ReadAt(into []byte, offset int64) (int, error) {
	n, err := w.from.ReadAt(into, offset)
	if err != nil && offset >= 0 && mayPass(err) {
		w.failure = err
	}
	return n, err
}

// foreignDecoder finds a table's columns among a file's by their field ids, as DuckLake does.
type foreignDecoder struct {
	batch *rows.Batch
	// columns are by the index of their leaf in the file.
	columns      map[int]*schema.Column
	snapshotLeaf int
}

var physicalKinds = map[schema.Type]parquet.Kind{
	schema.Boolean: parquet.Boolean, schema.Int16: parquet.Int32, schema.Int32: parquet.Int32, schema.Int64: parquet.Int64,
	schema.Uint64: parquet.Int64, schema.Timestamp: parquet.Int64, schema.Float64: parquet.Double,
	schema.Text: parquet.ByteArray, schema.JSON: parquet.ByteArray,
}

func newForeignDecoder(root *parquet.Column, table *schema.Table) (*foreignDecoder, error) {
	leaves := map[int]*parquet.Column{}
	for _, field := range root.Columns() {
		leaf := field
		for len(leaf.Columns()) == 1 { // a list
			leaf = leaf.Columns()[0]
		}
		if leaf.Leaf() {
			leaves[field.ID()] = leaf
		}
	}
	d := &foreignDecoder{batch: rows.NewBatch(table), columns: map[int]*schema.Column{}, snapshotLeaf: -1}
	if leaves[snapshotFieldID] != nil {
		d.snapshotLeaf = leaves[snapshotFieldID].Index()
	}
	for _, column := range table.Columns {
		leaf := leaves[column.FieldID]
		switch {
		case leaf == nil && column.Is(schema.Nullable):
		case leaf == nil:
			return nil, fmt.Errorf("it lacks the column %s", column.Name)
		case leaf.Type().Kind() != physicalKinds[column.Type] || (leaf.MaxRepetitionLevel() > 0) != column.Is(schema.List):
			return nil, fmt.Errorf("its column %s has another type", column.Name)
		default:
			d.columns[leaf.Index()] = column
		}
	}
	return d, nil
}

func (d *foreignDecoder) readGroup(ctx context.Context, group parquet.RowGroup, visit func(rows.Row, int64) error) error {
	reader := group.Rows()
	defer reader.Close()
	stored := make([]parquet.Row, foreignStepRows)
	for ctx.Err() == nil {
		n, readErr := reader.ReadRows(stored)
		d.batch.Reset()
		for _, values := range stored[:n] {
			if err := visit(d.decode(values)); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		}
		if readErr != nil {
			return readErr
		}
	}
	return ctx.Err()
}

func (d *foreignDecoder) decode(stored parquet.Row) (row rows.Row, snapshot int64) {
	snapshot = noSnapshot
	stored.Range(func(leaf int, values []parquet.Value) bool {
		column := d.columns[leaf]
		switch {
		case values[0].IsNull() && values[0].DefinitionLevel() == 0:
		case leaf == d.snapshotLeaf:
			snapshot = values[0].Int64()
		case column == nil:
		case column.Is(schema.List):
			d.batch.Vector(column).SetBytes(d.batch.Len, listOf(values))
		case column.HoldsBytes():
			d.batch.Vector(column).SetBytes(d.batch.Len, values[0].ByteArray())
		default:
			d.batch.Vector(column).SetWord(d.batch.Len, wordOf(values[0]))
		}
		return true
	})
	d.batch.Len++
	return rows.Row{Batch: d.batch, Index: int32(d.batch.Len - 1)}, snapshot
}

func listOf(values []parquet.Value) (list []byte) {
	for _, element := range values {
		if !element.IsNull() { // an empty list has one such
			list = rows.AppendElement(list, wordOf(element))
		}
	}
	return list
}

func wordOf(value parquet.Value) int64 {
	switch value.Kind() {
	case parquet.Boolean:
		return rows.BoolWord(value.Boolean())
	case parquet.Int32:
		return int64(value.Int32())
	case parquet.Double:
		return rows.FloatWord(value.Double())
	default:
		return value.Int64()
	}
}

// isWellFormed reports that a row has what Tarn's readers take for granted.
func isWellFormed(row rows.Row) bool {
	table := row.Batch.Table
	isBroken := slices.ContainsFunc(table.Columns, func(column *schema.Column) bool {
		vector := row.Batch.Vector(column)
		ref := vector.Ref(row.Index)
		switch {
		case ref == rows.Null:
			return !column.Is(schema.Nullable)
		case column == table.Time:
			return vector.Word(ref) < 0
		case column == table.Attributes, column == table.Resource:
			return !bytes.HasPrefix(vector.Bytes(ref), []byte("{")) || !json.Valid(vector.Bytes(ref))
		default:
			return column.Type == schema.JSON && !json.Valid(vector.Bytes(ref))
		}
	})
	return !isBroken
}
