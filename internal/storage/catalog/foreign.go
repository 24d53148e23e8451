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
		"Stop Tarn and run `tarn repair rebuild-catalog` to undo them, and attach the lake with READ_ONLY from now on", e.Table, e.What)
}

// What a ForeignChangeError says, where more than one check can find it.
const (
	hasAddedFiles  = "has data files that another program added"
	hasDeleteFiles = "has delete files from another program"
	hasLostFiles   = "has lost data files to another program"
)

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

// foreignSnapshot is one that another program made.
type foreignSnapshot struct {
	id      int64
	changes string
}

func readForeignSnapshots(ctx context.Context, db querier) ([]foreignSnapshot, error) {
	// Two ranges, unlike <>, can use the index.
	return collect(ctx, db, func(s *foreignSnapshot) []any { return []any{&s.id, &s.changes} },
		`SELECT snapshot_id, coalesce(changes_made, '') FROM ducklake_snapshot_changes
		WHERE author IS NULL OR author < $1 OR author > $1`, author)
}

// changesTo lists DuckLake's words for what the snapshot did to a table.
func (s foreignSnapshot) changesTo(table Table) (words []string) {
	for change := range strings.SplitSeq(s.changes, ",") {
		word, isOfTable := strings.CutSuffix(change, ":"+strconv.FormatInt(table.ID, 10))
		if isOfTable {
			words = append(words, word)
		}
	}
	return words
}

// changeAmong describes the first of the snapshots that changed the table, if any did.
func changeAmong(foreign []foreignSnapshot, table Table) string {
	for _, s := range foreign {
		words := s.changesTo(table)
		if len(words) > 0 {
			return fmt.Sprintf("was changed by another program in snapshot %d (%s)", s.id, strings.Join(words, ", "))
		}
	}
	return ""
}

// CheckUnchanged fails if another program has written to the table. Views and tables of its own do no harm.
func (c *Catalog) CheckUnchanged(ctx context.Context, table Table) error {
	if err := c.checkVersion(ctx); err != nil {
		return err
	}
	foreign, err := readForeignSnapshots(ctx, c.reader)
	if err != nil {
		return err
	}
	what := changeAmong(foreign, table)
	if what == "" {
		err = c.reader.QueryRowContext(ctx, `SELECT coalesce((SELECT what FROM tarn_foreign_change WHERE table_id = $1),
			(SELECT $2 FROM ducklake_delete_file WHERE table_id = $1 LIMIT 1), '')`, table.ID, hasDeleteFiles).Scan(&what)
	}
	if err != nil || what == "" {
		return err
	}
	return foreignChange(table, what)
}
