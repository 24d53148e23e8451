package catalog

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// ForeignChangeError means that another program changed a table in a way that Tarn does not apply.
type ForeignChangeError struct {
	Table Table
	What  string
}

func (e *ForeignChangeError) Error() string {
	return fmt.Sprintf("the table %s %s. Tarn does not apply such changes, and refuses to answer wrongly. "+
		"Stop Tarn and run `tarn repair rebuild-catalog` to discard them, and attach the lake with READ_ONLY from now on", e.Table, e.What)
}

// foreignChange is a conflict, since nothing is damaged: the other program's change and Tarn's rules disagree.
func foreignChange(table Table, what string) error {
	return errs.Conflict.Wrap(&ForeignChangeError{Table: table, What: what})
}

func (c *Catalog) checkVersion(ctx context.Context) error {
	version, err := c.setting(ctx, "version")
	if err == nil && version != duckLakeVersion {
		err = fmt.Errorf("the catalog is DuckLake %s and Tarn reads only %s; another program may have migrated it. "+
			"Restore it from a backup", version, duckLakeVersion)
	}
	return err
}

// CheckUnchanged fails if another program has written to the table. Views and tables of its own do no harm.
func (c *Catalog) CheckUnchanged(ctx context.Context, table Table) error {
	if err := c.checkVersion(ctx); err != nil {
		return err
	}
	type snapshot struct {
		id      int64
		changes string
	}
	// Two ranges, unlike <>, can use the index.
	foreign, err := collect(ctx, c.reader, func(s *snapshot) []any { return []any{&s.id, &s.changes} },
		`SELECT snapshot_id, coalesce(changes_made, '') FROM ducklake_snapshot_changes
		WHERE author IS NULL OR author < $1 OR author > $1`, author)
	if err != nil {
		return err
	}
	for _, s := range foreign {
		for change := range strings.SplitSeq(s.changes, ",") {
			if strings.HasSuffix(change, ":"+strconv.FormatInt(table.ID, 10)) {
				return foreignChange(table, fmt.Sprintf("was changed by another program in snapshot %d (%s)", s.id, change))
			}
		}
	}
	var deleteFiles int
	if err := c.reader.QueryRowContext(ctx, "SELECT count(*) FROM ducklake_delete_file WHERE table_id = $1", table.ID).Scan(&deleteFiles); err != nil {
		return err
	}
	if deleteFiles > 0 {
		return foreignChange(table, "has delete files from another program")
	}
	return nil
}
