package catalog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/db/postgres"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// CopyFrom fills a PostgreSQL catalog from an SQLite one on which KeepOnlyNewest has run, all or nothing.
// With replace, a catalog that is there moves to a new schema, whose name it returns.
func (c *Catalog) CopyFrom(ctx context.Context, from *Catalog, dataPath string, replace bool) (oldSchema string, err error) {
	err = c.transact(ctx, func(tx *Tx) error {
		if replace {
			oldSchema = tx.moveAside()
		}
		for _, statement := range creationStatements(true) {
			tx.exec(statement)
		}
		for _, table := range ownTables() {
			if err := tx.copyTable(from, table[0], table[1]); err != nil {
				return fmt.Errorf("copying %s: %w", table[0], err)
			}
		}
		tx.setDataPath(dataPath)
		tx.disownOldSchemas(dataPath)
		tx.NewEpoch()
		tables, err := from.Tables(ctx)
		for _, table := range tables {
			err = errors.Join(err, tx.copyInlined(from, table))
		}
		tx.guard()
		return err
	})
	return oldSchema, err
}

func (tx *Tx) moveAside() (schemaName string) {
	tx.guard()
	tables := tx.tableNames()
	if len(tables) > 0 {
		schemaName = oldSchemaPrefix + time.Now().UTC().Format("20060102_150405")
		tx.exec("CREATE SCHEMA " + schemaName)
	}
	for _, table := range tables {
		tx.exec("ALTER TABLE " + quoteName(table) + " SET SCHEMA " + schemaName)
	}
	return schemaName
}

func (tx *Tx) copyTable(from *Catalog, name, columns string) error {
	kinds := strings.Fields(columns)
	return postgres.EachBatch(tx.ctx, from.reader, "SELECT * FROM "+name, func(batch [][]any) error {
		for _, row := range batch {
			for i, value := range row {
				if strings.HasSuffix(kinds[i], ":bool") && value != nil {
					row[i] = value != int64(0)
				}
			}
			tx.insert(name, row...)
		}
		tx.flush()
		return tx.err
	})
}

func (tx *Tx) copyInlined(from *Catalog, source Table) error {
	target := source
	target.shared = true
	tx.createInlinedTable(target)
	slices, err := from.Slices(tx.ctx, source, AllTime.To)
	for _, slice := range slices {
		var begin int64
		tx.get("SELECT begin_snapshot FROM tarn_inlined_slice WHERE slice_id = $1", []any{slice.ID}, &begin)
		batch := rows.NewBatch(source.Schema)
		if err := from.ReadSlice(tx.ctx, source, slice, batch); err != nil {
			return err
		}
		tx.insertRows(PrepareSlice(target, batch.All(), slice.Extent), slice.firstRowID, begin)
	}
	return err
}
