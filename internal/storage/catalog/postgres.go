package catalog

import (
	"context"
	"fmt"
	"time"

	"github.com/tarnhq/tarn/internal/db/lease"
	"github.com/tarnhq/tarn/internal/db/postgres"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// OpenPostgres connects to a catalog that several processes can share. Its tables are in the connection's first schema.
func OpenPostgres(ctx context.Context, url string) (*Catalog, error) {
	writer, reader, err := postgres.Open(ctx, url, "")
	if err != nil {
		return nil, fmt.Errorf("opening the catalog %s: %w", postgres.Describe(url), err)
	}
	return &Catalog{Location: postgres.Describe(url), writer: writer, reader: reader, shared: true}, nil
}

// Lease returns the right to a job, which is always held unless the catalog is shared.
func (c *Catalog) Lease(job, holder string, length time.Duration) *lease.Lease {
	if !c.shared {
		return nil
	}
	return &lease.Lease{DB: c.reader, Name: job, Holder: holder, Length: length}
}

// postgresTypes spells each kind of column as DuckDB's own PostgreSQL catalogs do.
var postgresTypes = map[string]string{
	"": "BIGINT", "bool": "BOOLEAN", "text": "VARCHAR", "time": "TIMESTAMPTZ", "uuid": "UUID",
	"int16": "SMALLINT", "int32": "INTEGER", "float": "DOUBLE PRECISION", "bytes": "BYTEA",
}

// postgresKind is that of an inlined column. Text is bytes, because PostgreSQL's own cannot hold a NUL.
func postgresKind(c *schema.Column) string {
	if c.Is(schema.List) {
		return "text"
	}
	return map[schema.Type]string{
		schema.Boolean: "bool", schema.Int16: "int16", schema.Int32: "int32", schema.Int64: "", schema.Float64: "float",
		schema.Uint64: "text", schema.Timestamp: "text", schema.Text: "bytes", schema.JSON: "bytes",
	}[c.Type]
}

// sharedStatements create what only a shared catalog needs; docs/format.md describes it.
func sharedStatements() []string {
	return []string{
		lease.CreateTable,
		createTableSQL(postgresTypes, "tarn_node", "node_id:text! name:text slot expires:time oldest_snapshot writing_since flushed_up_to flush_interval_ns"),
		createTableSQL(postgresTypes, "tarn_arrival", "snapshot_id! first_ingest_id last_ingest_id"),
		"CREATE INDEX tarn_arrival_by_id ON tarn_arrival (last_ingest_id)",
	}
}
