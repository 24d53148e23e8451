package datafile

import (
	"github.com/parquet-go/parquet-go"

	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Definition levels of a list column.
const (
	nullList = iota
	emptyList
	listElement
)

func valueWord(t schema.Type, value parquet.Value) int64 {
	switch t {
	case schema.Boolean:
		return rows.BoolWord(value.Boolean())
	case schema.Int16, schema.Int32:
		return int64(value.Int32())
	case schema.Float64:
		return rows.FloatWord(value.Double())
	default:
		return value.Int64()
	}
}
