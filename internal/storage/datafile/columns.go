package datafile

import (
	"io"
	"reflect"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnhq/tarn/internal/table/schema"
)

// emptyFooter is the library's footer for a file of these columns with no rows.
func emptyFooter(columns []*schema.Column) (format.FileMetaData, error) {
	empty := parquet.NewWriter(io.Discard, parquetSchema(columns), parquet.WriteBufferSize(0), parquet.PageBufferSize(1))
	err := empty.Close()
	return *empty.File().Metadata(), err
}

// pathOf names a column's leaf.
func pathOf(c *schema.Column) []string {
	if c.Is(schema.List) {
		return []string{c.Name, "list", "element"}
	}
	return []string{c.Name}
}

// parquetSchema has one leaf for each column, in the columns' order.
func parquetSchema(columns []*schema.Column) *parquet.Schema {
	root := orderedGroup{Group: parquet.Group{}}
	for _, c := range columns {
		node := leafOf(c.Type)
		if c.Is(schema.List) {
			node = parquet.List(parquet.FieldID(node, c.ElementID()))
		}
		if c.Is(schema.Nullable) {
			node = parquet.Optional(node)
		}
		node = parquet.FieldID(node, c.FieldID)
		root.Group[c.Name] = node
		root.fields = append(root.fields, field{node, c.Name})
	}
	return parquet.NewSchema("tarn", root)
}

func leafOf(t schema.Type) parquet.Node {
	switch t {
	case schema.Boolean:
		return parquet.Leaf(parquet.BooleanType)
	case schema.Int16:
		return parquet.Int(16)
	case schema.Int32:
		return parquet.Int(32)
	case schema.Int64:
		return parquet.Int(64)
	case schema.Uint64:
		return parquet.Uint(64)
	case schema.Float64:
		return parquet.Leaf(parquet.DoubleType)
	case schema.Timestamp:
		return parquet.TimestampAdjusted(parquet.Microsecond, true)
	case schema.JSON:
		return parquet.JSON()
	default:
		return parquet.String()
	}
}

// keepsBounds says whether the footer has a column's bounds. Those of floats are left
// out because they exclude NaN, and DuckDB would skip a row group whose NaN matches.
func keepsBounds(c *schema.Column) bool { return c.Is(schema.Bounded) && c.Type != schema.Float64 }

// orderedGroup keeps its fields in the order given, where parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

type field struct {
	parquet.Node
	name string
}

func (f field) Name() string { return f.name }

// Value serves writing from Go values, which Tarn does not do.
func (f field) Value(base reflect.Value) reflect.Value {
	return base.MapIndex(reflect.ValueOf(f.name))
}
