package telemetrytest

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// ReadResult reads the Parquet form of SELECT * from a table, as DuckDB wrote it.
func ReadResult(t testing.TB, table *schema.Table, content []byte) *rows.Batch {
	t.Helper()
	file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	require.Len(t, file.Schema().Columns(), len(table.Columns))
	return readTableColumns(t, table, file)
}

// ReadDataFile reads a file of the lake with parquet-go's reader, which shares no code above the encodings
// with Tarn's own. It leaves out promoted columns.
func ReadDataFile(t testing.TB, table *schema.Table, content []byte) *rows.Batch {
	t.Helper()
	file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	return readTableColumns(t, table, file)
}

func readTableColumns(t testing.TB, table *schema.Table, file *parquet.File) *rows.Batch {
	t.Helper()
	batch, buffer := rows.NewBatch(table), make([]parquet.Row, 256)
	for _, group := range file.RowGroups() {
		reader := group.Rows()
		for err := error(nil); !errors.Is(err, io.EOF); {
			var n int
			n, err = reader.ReadRows(buffer)
			if !errors.Is(err, io.EOF) {
				require.NoError(t, err)
			}
			for _, row := range buffer[:n] {
				row.Range(func(i int, values []parquet.Value) bool {
					setCell(batch, table.Columns[i], values)
					return i+1 < len(table.Columns)
				})
				batch.Len++
			}
		}
		require.NoError(t, reader.Close())
	}
	return batch
}

func setCell(batch *rows.Batch, c *schema.Column, values []parquet.Value) {
	switch v := batch.Vector(c); {
	case values[0].IsNull() && values[0].DefinitionLevel() == 0:
	case c.Is(schema.List):
		var list []byte
		for _, element := range values {
			if !element.IsNull() {
				list = rows.AppendElement(list, wordOf(element))
			}
		}
		v.SetBytes(batch.Len, list)
	case c.HoldsBytes():
		v.SetBytes(batch.Len, values[0].ByteArray())
	default:
		v.SetWord(batch.Len, wordOf(values[0]))
	}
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
