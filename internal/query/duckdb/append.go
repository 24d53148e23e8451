package duckdb

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"

	goduckdb "github.com/duckdb/duckdb-go/v2"

	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// InlinedSchema holds the tables of rows that are in no file. Every DB has it.
const InlinedSchema = "tarn_inlined"

// Slice is some rows under one id.
type Slice struct {
	ID   int64
	Rows *rows.Batch
}

// Append adds rows to a table in InlinedSchema, whose first column takes their slice's id. It is far faster than INSERT.
// If it fails, the table may hold some of the rows.
func (db *DB) Append(ctx context.Context, table string, slices []Slice) error {
	conn, err := db.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(raw any) error {
		appender, err := goduckdb.NewAppenderFromConn(raw.(driver.Conn), InlinedSchema, table)
		if err != nil {
			return err
		}
		for _, slice := range slices {
			if err := appendBatch(appender, slice.ID, slice.Rows); err != nil {
				return errors.Join(err, appender.Close())
			}
		}
		return appender.Close()
	})
}

func appendBatch(appender *goduckdb.Appender, sliceID int64, batch *rows.Batch) error {
	values := make([]driver.Value, 1+len(batch.Table.Columns))
	values[0] = sliceID
	for row := range int32(batch.Len) {
		for i, c := range batch.Table.Columns {
			values[1+i] = driverValue(c, batch.Vector(c), row)
		}
		if err := appender.AppendRow(values...); err != nil {
			return err
		}
	}
	return nil
}

func driverValue(c *schema.Column, v *rows.Vector, row int32) driver.Value {
	ref := v.Ref(row)
	switch {
	case ref == rows.Null:
		return nil
	case c.Is(schema.List):
		list := []any{}
		for word := range rows.Elements(v.Bytes(ref)) {
			list = append(list, wordValue(c.Type, word))
		}
		return list
	case c.HoldsBytes():
		return string(v.Bytes(ref))
	default:
		return wordValue(c.Type, v.Word(ref))
	}
}

func wordValue(t schema.Type, word int64) driver.Value {
	switch t {
	case schema.Boolean:
		return word != 0
	case schema.Int16:
		return int16(word)
	case schema.Int32:
		return int32(word)
	case schema.Uint64:
		return uint64(word)
	case schema.Float64:
		return rows.WordFloat(word)
	case schema.Timestamp:
		return time.UnixMicro(word).UTC()
	default:
		return word
	}
}
