package catalog

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// Format is the version of everything that Tarn stores.
const Format = len(upgrades) + 1

// upgrades lead from format 1, whose tables are in ddl.go, to each later one. A new catalog is made in format 1 and
// then takes them all, so a table, column or index that is listed here needs no other mention.
var upgrades = [...]upgrade{
	{ // to format 2
		tables: [][2]string{
			{"tarn_foreign_change", "table_id! what:text"},
			{"tarn_identity", identityColumns},
			{"tarn_open_log", openLogColumns},
		},
		columns: [][2]string{},
		indexes: []string{},
	},
}

// upgrade is what one format adds to the one before, in SQLite and PostgreSQL alike.
type upgrade struct {
	// tables are a full name and its columns, spelled as in ddl.go.
	tables [][2]string
	// columns are a table's full name and one column. It comes last in the table, and is NULL in the rows that exist.
	columns [][2]string
	indexes []string
}

func (u upgrade) statements(shared bool) (statements []string) {
	for _, table := range u.tables {
		statements = append(statements, createTableSQL(typesOf(shared), table[0], table[1]))
	}
	for _, column := range u.columns {
		statements = append(statements, "ALTER TABLE "+column[0]+" ADD COLUMN "+columnSQL(typesOf(shared), column[1]))
	}
	return append(statements, u.indexes...)
}

// StoredFormat is the catalog's format. It fails unless this release can use the catalog, or upgrade it.
func (c *Catalog) StoredFormat(ctx context.Context) (format int, err error) {
	if err := c.checkVersion(ctx); err != nil {
		return 0, err
	}
	ours, err := c.hasTable(ctx, "tarn_metadata")
	if err != nil {
		return 0, err
	}
	if !ours {
		return 0, errors.New("the catalog is a DuckLake that Tarn did not create; give Tarn a directory of its own")
	}
	if err := c.reader.QueryRowContext(ctx, selectFormat).Scan(&format); err != nil {
		return 0, fmt.Errorf("reading the catalog's format: %w", err)
	}
	return format, checkFormat(format)
}

const selectFormat = `SELECT "value" FROM tarn_metadata WHERE "key" = 'format'`

func checkFormat(format int) error {
	switch {
	case format < 1:
		return errs.Damaged.Errorf("the catalog has format %d, which no Tarn writes", format)
	case format > Format:
		return errs.Conflict.Errorf("the catalog has format %d and this Tarn reads up to format %d; upgrade Tarn", format, Format)
	}
	return nil
}

// upgrade brings the catalog to this release's format. Earlier releases then refuse it.
// They look only as they start, so it fails while one of their nodes is running.
func (tx *Tx) upgrade() error {
	var format int
	tx.get(selectFormat, nil, &format)
	if err := checkFormat(format); err != nil || format == Format {
		return err
	}
	running := tx.Evict()
	if len(running) > 0 {
		return errs.Conflict.Errorf("the catalog must go from format %d to %d, but %s, of an earlier release, is using it; "+
			"stop every such node first. One that was killed counts until its lease runs out", format, Format, running[0].Name)
	}
	for _, step := range upgrades[format-1:] {
		for _, statement := range step.statements(tx.shared) {
			tx.exec(statement)
		}
	}
	tx.Set("format", strconv.Itoa(Format))
	return nil
}
