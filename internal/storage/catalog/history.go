package catalog

import (
	"context"
	"time"
)

// The history of the lake's health is written with the changes that it counts, and outlives their snapshots.
const (
	minutesKept     = 24 * time.Hour
	hoursKept       = 35 * 24 * time.Hour
	compactionsKept = 1000
)

// SnapshotRate is the snapshots of one minute.
type SnapshotRate struct {
	Minute    time.Time `json:"minute"`
	Snapshots int64     `json:"snapshots"`
}

// Activity is what flushes stored for a tenant in one hour.
type Activity struct {
	Hour    time.Time `json:"hour"`
	Tenant  string    `json:"tenant"`
	Rows    int64     `json:"rows"`
	Bytes   int64     `json:"bytes" doc:"As first stored, before any merge"`
	Commits int64     `json:"commits"`
}

// StorageSample is a tenant's size at one time. There is one for each hour.
type StorageSample struct {
	Time   time.Time `json:"time"`
	Tenant string    `json:"tenant"`
	Bytes  int64     `json:"bytes" doc:"Live files, their sidecars, and inlined rows"`
}

// Compaction is one merge.
type Compaction struct {
	Time     time.Time `json:"time"`
	Snapshot int64     `json:"snapshot"`
	Task     string    `json:"task" doc:"merge or cycle"`
	Tenant   string    `json:"tenant"`
	Table    string    `json:"table_name"`
	Day      time.Time `json:"day"`
	FilesIn  int64     `json:"files_in"`
	SlicesIn int64     `json:"inlined_slices_in"`
	FilesOut int64     `json:"files_out"`
	Rows     int64     `json:"rows"`
	BytesIn  int64     `json:"bytes_in"`
	BytesOut int64     `json:"bytes_out"`
	Millis   int64     `json:"duration_ms"`
}

func (c *Change) countInsert(table Table, rowCount, bytes int64) {
	if c.inserted == nil {
		c.inserted = map[string]Activity{}
	}
	sum := c.inserted[table.Tenant]
	c.inserted[table.Tenant] = Activity{Rows: sum.Rows + rowCount, Bytes: sum.Bytes + bytes}
}

func (c *Change) writeHistory(now time.Time) {
	c.exec(`INSERT INTO tarn_snapshot_rate VALUES ($1, 1) ON CONFLICT ("minute") DO UPDATE SET snapshots = tarn_snapshot_rate.snapshots + 1`,
		micros(now.Truncate(time.Minute)))
	for tenant, sum := range c.inserted {
		c.exec(`INSERT INTO tarn_activity VALUES ($1, $2, $3, $4, 1) ON CONFLICT ("hour", tenant) DO UPDATE
			SET record_count = tarn_activity.record_count + $3, size_bytes = tarn_activity.size_bytes + $4, commits = tarn_activity.commits + 1`,
			micros(now.Truncate(time.Hour)), tenant, sum.Rows, sum.Bytes)
	}
}

func (c *Change) recordCompaction(m Merge) {
	_, bytesIn := m.Inputs.Totals()
	c.insert("tarn_compaction", c.nextFileID-1, micros(time.Now()), c.Snapshot, m.Task, m.Inputs.Table.ID, micros(m.Output.Day().Start()),
		len(m.Inputs.Files), len(m.Inputs.Slices), m.Output.Rows, bytesIn, m.Output.Size+m.Output.SidecarSize, m.Took.Milliseconds())
}

// SampleStorage records each tenant's size as that of this hour, and forgets old history.
func (tx *Tx) SampleStorage(now time.Time, bytesByTenant map[string]int64) {
	for tenant, bytes := range bytesByTenant {
		tx.exec(`INSERT INTO tarn_storage VALUES ($1, $2, $3, $4) ON CONFLICT ("hour", tenant) DO UPDATE SET sampled = $3, size_bytes = $4`,
			micros(now.Truncate(time.Hour)), tenant, micros(now), bytes)
	}
	tx.exec(`DELETE FROM tarn_snapshot_rate WHERE "minute" < $1`, micros(now.Add(-minutesKept)))
	tx.exec(`DELETE FROM tarn_activity WHERE "hour" < $1`, micros(now.Add(-hoursKept)))
	tx.exec(`DELETE FROM tarn_storage WHERE "hour" < $1`, micros(now.Add(-hoursKept)))
	tx.exec(`DELETE FROM tarn_compaction WHERE data_file_id <=
		(SELECT data_file_id FROM tarn_compaction ORDER BY data_file_id DESC LIMIT 1 OFFSET $1)`, compactionsKept)
}

// SnapshotRates lists the minutes that had snapshots, oldest first.
func (c *Catalog) SnapshotRates(ctx context.Context) ([]SnapshotRate, error) {
	return collect(ctx, c.reader, func(r *SnapshotRate) []any { return []any{asMicros{&r.Minute}, &r.Snapshots} },
		`SELECT "minute", snapshots FROM tarn_snapshot_rate ORDER BY 1`)
}

// Activity lists the hours that had flushes, oldest first.
func (c *Catalog) Activity(ctx context.Context) ([]Activity, error) {
	return collect(ctx, c.reader, func(a *Activity) []any { return []any{asMicros{&a.Hour}, &a.Tenant, &a.Rows, &a.Bytes, &a.Commits} },
		`SELECT "hour", tenant, record_count, size_bytes, commits FROM tarn_activity ORDER BY 1, 2`)
}

// StorageSamples lists the samples, oldest first.
func (c *Catalog) StorageSamples(ctx context.Context) ([]StorageSample, error) {
	return collect(ctx, c.reader, func(s *StorageSample) []any { return []any{asMicros{&s.Time}, &s.Tenant, &s.Bytes} },
		"SELECT sampled, tenant, size_bytes FROM tarn_storage ORDER BY 1, 2")
}

// Compactions lists the latest merges, oldest first.
func (c *Catalog) Compactions(ctx context.Context) ([]Compaction, error) {
	return collect(ctx, c.reader, func(m *Compaction) []any {
		m.FilesOut = 1
		return []any{asMicros{&m.Time}, &m.Snapshot, &m.Task, &m.Tenant, &m.Table, asMicros{&m.Day}, &m.FilesIn, &m.SlicesIn, &m.Rows, &m.BytesIn, &m.BytesOut, &m.Millis}
	}, `SELECT finished, snapshot_id, task, tenant, table_name, "day", files_in, slices_in, record_count, bytes_in, bytes_out, duration_ms
		FROM tarn_compaction JOIN tarn_table USING (table_id) ORDER BY data_file_id`)
}

// TableUsage is what the newest snapshot holds of a table.
type TableUsage struct {
	Tenant        string `json:"tenant"`
	Table         string `json:"table_name"`
	Rows          int64  `json:"rows" doc:"In files and inlined"`
	Bytes         int64  `json:"bytes" doc:"Live files, their sidecars, and inlined rows"`
	Files         int64  `json:"files"`
	SmallFiles    int64  `json:"small_files" doc:"Files under 2 MiB, beyond the three that a compacted day may have"`
	InlinedRows   int64  `json:"inlined_rows"`
	ReplacedBytes int64  `json:"replaced_bytes" doc:"Files that only older snapshots still need"`
}

// Usage describes every table.
func (c *Catalog) Usage(ctx context.Context) ([]TableUsage, error) {
	return collect(ctx, c.reader, func(u *TableUsage) []any {
		return []any{&u.Tenant, &u.Table, &u.Rows, &u.Bytes, &u.Files, &u.SmallFiles, &u.InlinedRows, &u.ReplacedBytes}
	}, `WITH parts AS (
			SELECT table_id, sum(record_count) AS records, sum(file_size_bytes + sidecar_bytes) AS bytes, count(*) AS files,
				count(CASE WHEN file_size_bytes < 2097152 THEN 1 END) - 3 AS small, 0 AS inlined, 0 AS replaced
			FROM ducklake_data_file JOIN tarn_file USING (data_file_id) WHERE end_snapshot IS NULL GROUP BY table_id, min_time / 86400000000
			UNION ALL SELECT table_id, 0, 0, 0, 0, 0, sum(file_size_bytes + sidecar_bytes)
			FROM ducklake_data_file JOIN tarn_file USING (data_file_id) WHERE end_snapshot IS NOT NULL GROUP BY table_id
			UNION ALL SELECT table_id, sum(record_count), sum(size_bytes), 0, 0, sum(record_count), 0
			FROM tarn_inlined_slice WHERE end_snapshot IS NULL GROUP BY table_id
			UNION ALL SELECT table_id, 0, 0, 0, 0, 0, 0 FROM tarn_table)
		SELECT tenant, table_name, sum(records), sum(bytes), sum(files), sum(CASE WHEN small > 0 THEN small ELSE 0 END), sum(inlined), sum(replaced)
		FROM parts JOIN tarn_table USING (table_id) GROUP BY table_id, tenant, table_name ORDER BY table_id`)
}

// TenantSizes adds up Usage.
func (c *Catalog) TenantSizes(ctx context.Context) (map[string]int64, error) {
	tables, err := c.Usage(ctx)
	bytes := map[string]int64{}
	for _, table := range tables {
		bytes[table.Tenant] += table.Bytes
	}
	return bytes, err
}
