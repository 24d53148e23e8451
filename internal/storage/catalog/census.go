package catalog

import (
	"context"
	"slices"

	"github.com/tarnhq/tarn/internal/table/rows"
)

// Census is what a catalog of any format holds, as DuckDB would count it. A rebuild is measured against it.
type Census struct {
	// Tables are by the prefix of their files' keys. They include those that other programs made.
	Tables map[string]*TableCensus
	// Committed is each writer's last committed sequence. It is nil if that cannot be read.
	Committed map[string]uint64
}

// TableCensus is one table at the newest snapshot.
type TableCensus struct {
	Name string
	Rows int64
	// RowsByDay counts only Tarn's own files and slices.
	RowsByDay map[rows.Day]int64
	// ForeignFiles are the live ones that another program wrote, by key.
	ForeignFiles map[string]ForeignFile
	// ForeignInserts are the snapshots in which another program added rows of its own.
	ForeignInserts map[int64]bool
	// EndedSlices were merged or dropped. DuckDB's flush writes their rows out all the same.
	EndedSlices map[SliceOrigin]bool
}

// ForeignFile is a data file that another program wrote.
type ForeignFile struct {
	BeginSnapshot int64
	HasDeletions  bool
}

// SliceOrigin identifies one of a table's slices by what its rows tell.
type SliceOrigin struct {
	Snapshot int64
	Day      rows.Day
}

// Census counts as much as can be read. Each query that fails has its error in failures, and may leave a count too low.
func (c *Catalog) Census(ctx context.Context) (census Census, failures []error) {
	census = Census{Tables: map[string]*TableCensus{}}
	type entry struct {
		id           int64
		name, prefix string
	}
	// A renamed table has several rows, with one path.
	entries, listErr := collect(ctx, c.reader, func(e *entry) []any { return []any{&e.id, &e.name, &e.prefix} },
		`SELECT table_id, min(schema_name || '.' || table_name), min(s.path || t.path)
		FROM ducklake_table t JOIN ducklake_schema s USING (schema_id) GROUP BY table_id ORDER BY table_id`)
	foreign, foreignErr := readForeignSnapshots(ctx, c.reader)
	failures = []error{listErr, foreignErr}
	for _, e := range entries {
		// A table that was dropped and made again has its predecessor's path.
		t := census.Tables[e.prefix]
		if t == nil {
			t = &TableCensus{
				Name: e.name, RowsByDay: map[rows.Day]int64{}, ForeignFiles: map[string]ForeignFile{},
				ForeignInserts: map[int64]bool{}, EndedSlices: map[SliceOrigin]bool{},
			}
			census.Tables[e.prefix] = t
		}
		for _, s := range foreign {
			words := s.changesTo(Table{ID: e.id})
			if slices.Contains(words, "inserted_into_table") || slices.Contains(words, "inlined_insert") {
				t.ForeignInserts[s.id] = true
			}
		}
		failures = append(failures, c.countRows(ctx, e.id, t)...)
		failures = append(failures, c.countOwnParts(ctx, e.id, t), c.listForeignFiles(ctx, e.id, e.prefix, t))
	}
	var err error
	census.Committed, err = c.committedSequences(ctx)
	return census, append(failures, err)
}

const liveFiles = "ducklake_data_file WHERE table_id = $1 AND end_snapshot IS NULL"

func (c *Catalog) countRows(ctx context.Context, tableID int64, t *TableCensus) (failures []error) {
	add := func(query string, args ...any) error {
		var count int64
		err := c.reader.QueryRowContext(ctx, query, args...).Scan(&count)
		t.Rows += count
		return err
	}
	const ofLiveFile = " IN (SELECT data_file_id FROM " + liveFiles + ")"
	inlined, listErr := collect(ctx, c.reader, textField, `SELECT table_name FROM ducklake_inlined_data_tables
		WHERE table_id = $1 AND table_id IN (SELECT table_id FROM ducklake_table WHERE end_snapshot IS NULL)`, tableID)
	hasDeletes, deletesErr := c.hasTable(ctx, inlinedDeletesTable(tableID))
	failures = append(failures, listErr, deletesErr,
		add("SELECT CAST(coalesce(sum(record_count), 0) AS BIGINT) FROM "+liveFiles, tableID),
		add("SELECT CAST(-coalesce(sum(delete_count), 0) AS BIGINT) FROM ducklake_delete_file WHERE end_snapshot IS NULL AND data_file_id"+ofLiveFile, tableID))
	if hasDeletes {
		failures = append(failures, add("SELECT -count(*) FROM "+inlinedDeletesTable(tableID)+" WHERE file_id"+ofLiveFile, tableID))
	}
	for _, name := range inlined {
		failures = append(failures, add("SELECT count(*) FROM "+quoteName(name)+" WHERE end_snapshot IS NULL"))
	}
	return failures
}

func (c *Catalog) countOwnParts(ctx context.Context, tableID int64, t *TableCensus) error {
	type part struct {
		begin, minTime, rows int64
		isLive               bool
	}
	parts, err := collect(ctx, c.reader, func(p *part) []any { return []any{&p.begin, &p.minTime, &p.rows, &p.isLive} },
		`SELECT begin_snapshot, min_time, record_count, end_snapshot IS NULL FROM tarn_inlined_slice WHERE table_id = $1
		UNION ALL SELECT begin_snapshot, min_time, record_count, true FROM ducklake_data_file JOIN tarn_file USING (data_file_id)
		WHERE table_id = $1 AND end_snapshot IS NULL`, tableID)
	for _, p := range parts {
		if p.isLive {
			t.RowsByDay[rows.DayOf(p.minTime)] += p.rows
		} else {
			t.EndedSlices[SliceOrigin{p.begin, rows.DayOf(p.minTime)}] = true
		}
	}
	return err
}

func (c *Catalog) listForeignFiles(ctx context.Context, tableID int64, prefix string, t *TableCensus) error {
	type listed struct {
		path string
		ForeignFile
	}
	files, err := collect(ctx, c.reader, func(f *listed) []any { return []any{&f.path, &f.BeginSnapshot, &f.HasDeletions} },
		"SELECT coalesce(path, ''), begin_snapshot, data_file_id IN (SELECT data_file_id FROM ducklake_delete_file WHERE data_file_id IS NOT NULL) FROM "+
			liveFiles+" AND data_file_id NOT IN (SELECT data_file_id FROM tarn_file)", tableID)
	for _, file := range files {
		t.ForeignFiles[prefix+file.path] = file.ForeignFile
	}
	return err
}

func (c *Catalog) committedSequences(ctx context.Context) (map[string]uint64, error) {
	type writer struct {
		id       string
		sequence uint64
	}
	writers, err := collect(ctx, c.reader, func(w *writer) []any { return []any{&w.id, &w.sequence} }, "SELECT writer_id, committed_sequence FROM tarn_writer")
	if err != nil {
		return nil, err
	}
	committed := map[string]uint64{}
	for _, w := range writers {
		committed[w.id] = w.sequence
	}
	return committed, nil
}
