package catalog

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/table/schema"
)

// Table is one tenant's spans, logs or metrics.
type Table struct {
	ID     int64
	Tenant string
	Schema *schema.Table

	partitionID  int64
	inlinedTable string
	shared       bool
}

// Prefix is what comes before a file's path in its key.
func (t Table) Prefix() string { return t.Tenant + "/" + t.Schema.Name + "/" }

func (t Table) String() string { return t.Tenant + "." + t.Schema.Name }

// partitionTransforms make a daily partition: DuckLake's day is only the day of the month.
var partitionTransforms = [...]string{"year", "month", "day"}

// Tables lists every table of every tenant.
func (c *Catalog) Tables(ctx context.Context) ([]Table, error) {
	return readTables(ctx, c.reader, c.shared, "ORDER BY table_id")
}

// TenantNames lists the tenants that have tables.
func (c *Catalog) TenantNames(ctx context.Context) ([]string, error) {
	return collect(ctx, c.reader, textField, "SELECT DISTINCT tenant FROM tarn_table")
}

// Table finds a table. A tenant that has stored nothing has none.
func (c *Catalog) Table(ctx context.Context, tenant string, table *schema.Table) (Table, bool, error) {
	var found []Table
	err := c.within(ctx, ReadTimeout, func(ctx context.Context) (err error) {
		found, err = readTables(ctx, c.reader, c.shared, "WHERE tenant = $1 AND table_name = $2", tenant, table.Name)
		return err
	})
	if len(found) == 0 {
		return Table{}, false, err
	}
	return found[0], true, nil
}

func readTables(ctx context.Context, db querier, shared bool, clause string, args ...any) ([]Table, error) {
	type row struct {
		Table
		name string
	}
	found, err := collect(ctx, db, func(r *row) []any { return []any{&r.ID, &r.Tenant, &r.name, &r.partitionID, &r.inlinedTable} },
		"SELECT table_id, tenant, table_name, partition_id, inlined_table FROM tarn_table "+clause, args...)
	tables := make([]Table, len(found))
	for i, r := range found {
		r.Schema = schema.TableNamed(r.name)
		if r.Schema == nil {
			return nil, fmt.Errorf("the catalog has the table %s, which needs a newer Tarn", r.name)
		}
		tables[i] = r.Table
		tables[i].shared = shared
	}
	return tables, err
}

// CreateTenant adds a schema with the three tables, unless Tarn has made it already.
func (c *Change) CreateTenant(tenant string) error {
	if err := schema.CheckTenant(tenant); err != nil {
		return err
	}
	var id int64
	if c.get("SELECT table_id FROM tarn_table WHERE tenant = $1", []any{tenant}, &id) {
		return nil
	}
	if c.get("SELECT schema_id FROM ducklake_schema WHERE lower(schema_name) = $1 AND end_snapshot IS NULL", []any{tenant}, &id) {
		return fmt.Errorf("another program made a schema named %s in the catalog; drop it to use that tenant", tenant)
	}
	c.mendGuard()
	c.createTables(tenant, c.createSchema(tenant))
	return nil
}

func (c *Change) createSchema(tenant string) int64 {
	id := c.takeCatalogID()
	c.insert("ducklake_schema", id, uuid.NewString(), c.Snapshot, nil, tenant, tenant+"/", true)
	c.note("created_schema", quoteName(tenant))
	return id
}

func (c *Change) createTables(tenant string, schemaID int64) {
	c.schemaVersion++
	for _, table := range schema.Tables() {
		t := Table{ID: c.takeCatalogID(), Tenant: tenant, Schema: table, partitionID: c.takeCatalogID(), shared: c.shared}
		t.inlinedTable = fmt.Sprintf("ducklake_inlined_data_%d_%d", t.ID, c.schemaVersion)
		c.insert("ducklake_table", t.ID, uuid.NewString(), c.Snapshot, nil, schemaID, table.Name, table.Name+"/", true)
		c.insert("ducklake_schema_versions", c.Snapshot, c.schemaVersion, t.ID)
		c.insert("tarn_table", t.ID, tenant, table.Name, t.partitionID, t.inlinedTable)
		for _, column := range table.Columns {
			c.createColumn(t, column)
		}
		c.insert("ducklake_partition_info", t.partitionID, t.ID, c.Snapshot, nil)
		for i, transform := range partitionTransforms {
			c.insert("ducklake_partition_column", t.partitionID, t.ID, i, table.Time.FieldID, transform)
		}
		// It comes with the table, because attached readers notice one only when the schema changes.
		c.createInlinedTable(t)
		c.insert("ducklake_inlined_data_tables", t.ID, t.inlinedTable, c.schemaVersion)
		c.note("created_table", quoteName(tenant)+"."+quoteName(table.Name))
	}
	c.guard()
}

func (c *Change) createColumn(t Table, column *schema.Column) {
	add := func(id int, name, typ string, nullable bool, parent any, defaultType string) {
		c.insert("ducklake_column", id, c.Snapshot, nil, t.ID, id, name, typ, nil, "NULL", nullable, parent, defaultType, "duckdb")
	}
	if !column.Is(schema.List) {
		add(column.FieldID, column.Name, column.Type.DuckLake(), column.Is(schema.Nullable), nil, "literal")
		return
	}
	add(column.FieldID, column.Name, "list", column.Is(schema.Nullable), nil, "")
	add(column.ElementID(), "element", column.Type.DuckLake(), true, column.FieldID, "literal")
}
