// Package schema declares Tarn's tables once. The Parquet writer, the catalog,
// the SQL views and docs/schema.md all derive from it.
//
// Stored data depends on these declarations: a column is never renamed, retyped,
// reordered or removed, and a new one is nullable and goes last.
package schema

// Type is the type of a column, or of the elements of a list column.
type Type uint8

// The column types.
const (
	Boolean Type = iota
	Int16
	Int32
	Int64
	Uint64
	Float64
	Timestamp // microseconds since the Unix epoch, UTC
	Text
	JSON
)

var typeNames = [...]struct{ duckLake, sql string }{
	Boolean:   {"boolean", "BOOLEAN"},
	Int16:     {"int16", "SMALLINT"},
	Int32:     {"int32", "INTEGER"},
	Int64:     {"int64", "BIGINT"},
	Uint64:    {"uint64", "UBIGINT"},
	Float64:   {"float64", "DOUBLE"},
	Timestamp: {"timestamptz", "TIMESTAMPTZ"},
	Text:      {"varchar", "VARCHAR"},
	JSON:      {"json", "JSON"},
}

// DuckLake is the type's name in the catalog.
func (t Type) DuckLake() string { return typeNames[t].duckLake }

// SQL is the type's name in DuckDB.
func (t Type) SQL() string { return typeNames[t].sql }

// Trait is a property of a column.
type Trait uint8

// The traits. Only Nullable and List are part of the stored format.
const (
	Nullable   Trait = 1 << iota
	List             // a list of the column's type
	Repetitive       // few distinct values, so worth a dictionary
	Random           // hex digits of random ids
	Bounded          // often filtered on, so its bounds are kept for each file
)

// Column is one column of a table.
type Column struct {
	Name   string
	Type   Type
	Traits Trait
	Doc    string
	// Index is the position in the table.
	Index int
	// FieldID is both the DuckLake column id and the Parquet field id.
	FieldID int
}

// Is reports whether the column has a trait.
func (c *Column) Is(trait Trait) bool { return c.Traits&trait != 0 }

// ElementID is the field id of a list's element.
func (c *Column) ElementID() int { return c.FieldID + 1 }

// HoldsBytes reports whether values are byte strings in memory. The others are 64-bit words.
func (c *Column) HoldsBytes() bool { return c.Is(List) || c.Type == Text || c.Type == JSON }

// SQLType is the column's type in DuckDB.
func (c *Column) SQLType() string {
	if c.Is(List) {
		return c.Type.SQL() + "[]"
	}
	return c.Type.SQL()
}

// Table is one of the three tables that every tenant has.
type Table struct {
	Name    string
	Doc     string
	Columns []*Column
	Common
	lastFieldID int
}

// Tables lists the tables in the order in which a tenant gets them.
func Tables() []*Table { return []*Table{Spans.Table, Logs.Table, Metrics.Table} }

// TableNamed returns nil if there is no such table.
func TableNamed(name string) *Table {
	for _, t := range Tables() {
		if t.Name == name {
			return t
		}
	}
	return nil
}

// Column returns nil if the table has no such column.
func (t *Table) Column(name string) *Column {
	for _, c := range t.Columns {
		if c.Name == name {
			return c
		}
	}
	return nil
}

func (t *Table) add(name string, typ Type, traits Trait, doc string) *Column {
	c := &Column{Name: name, Type: typ, Traits: traits, Doc: doc, Index: len(t.Columns), FieldID: t.lastFieldID + 1}
	t.lastFieldID = c.FieldID
	if c.Is(List) {
		t.lastFieldID = c.ElementID()
	}
	t.Columns = append(t.Columns, c)
	return c
}
