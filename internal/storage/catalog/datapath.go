package catalog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Nowhere is the data path of a catalog that no lake uses. DuckDB deletes as orphans the files under a data path that
// the catalog does not list, and writes nothing to the catalog for that, so no trigger can stop it.
const Nowhere = "/nonexistent/tarn/"

// DataPath is where the files are.
func (c *Catalog) DataPath(ctx context.Context) (string, error) { return c.setting(ctx, "data_path") }

// Adopt upgrades and guards the catalog, and points it at dataPath, which changes when the directory is moved.
func (c *Catalog) Adopt(ctx context.Context, dataPath string) error {
	format, err := c.StoredFormat(ctx)
	if err != nil {
		return err
	}
	oldPath, err := c.DataPath(ctx)
	if err != nil {
		return err
	}
	// Only a directory that holds both the catalog and the files can have been moved as a whole.
	movable := oldPath == Nowhere || !c.shared && !isRemote(oldPath) && !isRemote(dataPath)
	if oldPath != dataPath && !movable {
		return fmt.Errorf("the catalog %s has its files in %s, and the configuration names %s; `tarn migrate` moves a lake", c.Location, oldPath, dataPath)
	}
	// Every start writes, for the sync: a process that was killed may have left a commit visible but not durable.
	var wasOpen bool
	err = c.Update(ctx, func(tx *Tx) error {
		if err := tx.upgrade(); err != nil {
			return err
		}
		wasOpen = tx.guard()
		tx.audit()
		tx.setDataPath(dataPath)
		tx.disownOldSchemas(dataPath)
		tx.Set("opened", time.Now().UTC().Format(time.RFC3339Nano))
		return nil
	})
	if !c.shared && format == Format && oldPath == dataPath && !wasOpen {
		return nil // a full disk must not prevent the start that can clean it
	}
	return err
}

func isRemote(dataPath string) bool { return strings.Contains(dataPath, "://") }

// Relocate makes a copy of a catalog name the place of its own files. It also upgrades and guards it.
func (c *Catalog) Relocate(ctx context.Context, dataPath string) error {
	if _, err := c.StoredFormat(ctx); err != nil {
		return err
	}
	return c.Update(ctx, func(tx *Tx) error {
		if err := tx.upgrade(); err != nil {
			return err
		}
		tx.guard()
		tx.audit()
		tx.setDataPath(dataPath)
		tx.NewEpoch()
		return nil
	})
}

// Disown guards a catalog that has been replaced, in whatever format, and makes it name no files.
func (c *Catalog) Disown(ctx context.Context) error {
	dataPath, err := c.DataPath(ctx)
	if err != nil || dataPath == Nowhere {
		return err
	}
	// Apart, since the catalog may be too damaged for the second.
	err = c.Update(ctx, func(tx *Tx) error {
		tx.exec("UPDATE ducklake_metadata "+setDataPathSQL, Nowhere)
		return nil
	})
	return errors.Join(err, c.Update(ctx, func(tx *Tx) error {
		tx.guard()
		return nil
	}))
}

const (
	isDataPath     = `"key" = 'data_path' AND "scope" IS NULL`
	setDataPathSQL = `SET "value" = $1 WHERE ` + isDataPath
)

// setDataPath also moves the absolute paths under the old one, which only other programs write.
func (tx *Tx) setDataPath(dataPath string) {
	var old string
	tx.get(`SELECT "value" FROM ducklake_metadata WHERE `+isDataPath, nil, &old)
	if old == dataPath {
		return
	}
	tx.exec("UPDATE ducklake_metadata "+setDataPathSQL, dataPath)
	for _, table := range duckLakeTables {
		if strings.Contains(table[1], location) {
			tx.exec("UPDATE ducklake_"+table[0]+" SET path = $2 || substr(path, length($1) + 1) WHERE NOT path_is_relative AND substr(path, 1, length($1)) = $1",
				old, dataPath)
		}
	}
}

// oldSchemaPrefix begins the name of a PostgreSQL schema in which a rebuild keeps the catalog that it replaced.
const oldSchemaPrefix = "tarn_old_"

// disownOldSchemas makes those catalogs that name dataPath name no files.
func (tx *Tx) disownOldSchemas(dataPath string) {
	if !tx.shared {
		return
	}
	schemas := collectInTx(tx, textField, `SELECT table_schema FROM information_schema.columns
		WHERE starts_with(table_schema, $1) AND table_schema <> current_schema() AND table_name = 'ducklake_metadata' AND column_name = 'scope'
			AND has_schema_privilege(table_schema, 'USAGE') AND is_updatable = 'YES'`, oldSchemaPrefix)
	for _, name := range schemas {
		tx.exec("UPDATE "+quoteName(name)+".ducklake_metadata "+setDataPathSQL+` AND "value" = $2`, Nowhere, dataPath)
	}
}
