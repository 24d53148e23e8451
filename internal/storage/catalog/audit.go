package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// audit records which tables another program changed while the catalog had no guard. It compares DuckLake's rows with
// Tarn's own, since that program may have expired the snapshots that told of it. Only a rebuild clears the record.
func (tx *Tx) audit() {
	tx.flush()
	if tx.err != nil {
		return
	}
	var tables []Table
	tables, tx.err = readTables(tx.ctx, tx.sql, tx.shared, "")
	names := tx.tableNames()
	var foreign []foreignSnapshot
	if tx.err == nil {
		foreign, tx.err = readForeignSnapshots(tx.ctx, tx.sql)
	}
	for _, table := range tables {
		what := changeAmong(foreign, table)
		if what == "" {
			what = tx.findChange(table, names)
		}
		if what != "" {
			tx.recordForeignChange(table.ID, what)
		}
	}
	tx.auditRemovedFiles(tables)
}

func (tx *Tx) recordForeignChange(tableID int64, what string) {
	tx.exec("INSERT INTO tarn_foreign_change VALUES ($1, $2) ON CONFLICT (table_id) DO NOTHING", tableID, what)
}

// findChange says what is not as Tarn left it, if anything. names are the catalog's own tables.
func (tx *Tx) findChange(table Table, names []string) string {
	finds := func(query string) bool { return tx.get(query, []any{table.ID}, new(int)) }
	inlinedDeletes := inlinedDeletesTable(table.ID)
	switch {
	case finds("SELECT 1 FROM ducklake_data_file WHERE table_id = $1 AND data_file_id NOT IN (SELECT data_file_id FROM tarn_file)"):
		return hasAddedFiles
	case finds("SELECT 1 FROM ducklake_delete_file WHERE table_id = $1"):
		return hasDeleteFiles
	case slices.Contains(names, inlinedDeletes) && tx.get("SELECT 1 FROM "+inlinedDeletes, nil, new(int)):
		return "has rows that another program deleted"
	case finds(`SELECT 1 FROM ducklake_data_file WHERE table_id = $1 AND end_snapshot >= (SELECT min(snapshot_id) FROM tarn_commit)
		AND end_snapshot NOT IN (SELECT snapshot_id FROM tarn_commit)`):
		return hasLostFiles
	case !slices.Contains(names, table.inlinedTable) || !tx.hasOwnDefinition(table):
		return "was altered or dropped by another program"
	case finds(`SELECT 1 FROM (SELECT begin_snapshot, 1 AS n FROM ` + table.inlinedTable + ` WHERE end_snapshot IS NULL
		UNION ALL SELECT begin_snapshot, -record_count FROM tarn_inlined_slice WHERE table_id = $1 AND end_snapshot IS NULL) AS live
		GROUP BY begin_snapshot HAVING sum(n) <> 0`):
		return "has gained or lost inlined rows through another program"
	}
	return ""
}

// inlinedDeletesTable is where DuckDB notes small deletions from files, once it has made one.
func inlinedDeletesTable(tableID int64) string {
	return fmt.Sprint("ducklake_inlined_delete_", tableID)
}

// hasOwnDefinition reports that the table has its name, and the columns that it was made with.
func (tx *Tx) hasOwnDefinition(table Table) bool {
	want := len(table.Schema.Columns)
	for _, column := range table.Schema.Columns {
		if column.Is(schema.List) {
			want++ // its element
		}
	}
	return tx.get(`SELECT 1 FROM ducklake_column WHERE table_id = $1 AND end_snapshot IS NULL
		AND EXISTS (SELECT 1 FROM ducklake_table WHERE table_id = $1 AND table_name = $2 AND end_snapshot IS NULL)
		GROUP BY begin_snapshot HAVING count(*) = $3 AND count(*) = (SELECT count(*) FROM ducklake_column WHERE table_id = $1)`,
		[]any{table.ID, table.Schema.Name, want}, new(int))
}

// describedFile is a row of tarn_file, which does not name its table.
type describedFile struct {
	id int64
	// tableID is -1 if another program has removed DuckLake's row.
	tableID int64
	datafile.Extent
}

// auditRemovedFiles looks at the files whose rows in DuckLake's tables another program has removed. Expiring snapshots
// does that harmlessly to a file that Tarn had merged or dropped. Any other was live.
func (tx *Tx) auditRemovedFiles(tables []Table) {
	if !tx.get("SELECT 1 FROM tarn_file WHERE data_file_id NOT IN (SELECT data_file_id FROM ducklake_data_file)", nil, new(int)) {
		return
	}
	files := collectInTx(tx, func(f *describedFile) []any { return append([]any{&f.id, &f.tableID}, extentFields(&f.Extent)...) },
		"SELECT data_file_id, coalesce(table_id, -1), "+extentColumns+" FROM tarn_file LEFT JOIN ducklake_data_file USING (data_file_id)")
	var history []Dirty
	if tx.err == nil {
		history, tx.err = readDirty(tx.ctx, tx.sql, -1, AllTime.To)
	}
	added := timesByTable(history, false)
	dropped := timesByTable(history, true)
	hasCulprit := tx.get("SELECT 1 FROM tarn_foreign_change", nil, new(int))
	for _, file := range files {
		if file.tableID >= 0 {
			continue
		}
		// Until the file is deleted, its path tells its table. After that, only its times do.
		var path string
		isScheduled := tx.get("SELECT path FROM ducklake_files_scheduled_for_deletion WHERE data_file_id = $1", []any{file.id}, &path)
		owners := slices.DeleteFunc(slices.Clone(tables), func(t Table) bool {
			return !added[t.ID].Overlaps(file.Times()) || isScheduled && !strings.HasPrefix(path, t.Prefix())
		})
		wasEnded := slices.ContainsFunc(owners, func(t Table) bool { return dropped[t.ID].Contains(file.Times()) || file.isMergedInto(files, t) })
		switch {
		case wasEnded:
			tx.exec("DELETE FROM tarn_file WHERE data_file_id = $1", file.id)
		case isScheduled || !hasCulprit:
			for _, owner := range owners {
				tx.recordForeignChange(owner.ID, hasLostFiles)
			}
		}
	}
}

func (f describedFile) isMergedInto(files []describedFile, table Table) bool {
	return slices.ContainsFunc(files, func(other describedFile) bool {
		return other.tableID == table.ID && other.Day() == f.Day() && other.Born() > f.Born() && datafile.CoverOf(other.Ranges).Contains(f.Ranges)
	})
}

func timesByTable(history []Dirty, removed bool) map[int64]intervals.Set {
	times := map[int64]intervals.Set{}
	for _, entry := range history {
		if entry.Removed == removed {
			times[entry.TableID] = times[entry.TableID].With(entry.Times...)
		}
	}
	return times
}
