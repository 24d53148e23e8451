package health

import (
	"context"
	"time"

	"github.com/tarnhq/tarn/internal/base/meter"
)

// gaugeTimeout keeps a catalog that hangs from holding back the other metrics.
const gaugeTimeout = 5 * time.Second

// RegisterGauges reports the lake's health among Tarn's own metrics. A gauge is absent while its value is unknown.
func (m *Monitor) RegisterGauges(registry *meter.Registry) {
	var all []*meter.Gauge
	gauge := func(name, help string, labels ...string) *meter.Gauge {
		all = append(all, &meter.Gauge{Name: name, Help: help, Labels: labels})
		return all[len(all)-1]
	}
	var (
		snapshots    = gauge("tarn_lake_snapshots", "Snapshots kept.")
		snapshotRate = gauge("tarn_lake_snapshots_per_minute", "The mean of the last five whole minutes.")
		unreadable   = gauge("tarn_lake_unreadable_files", "Damaged files that merges have met.")
		freeBytes    = gauge("tarn_disk_free_bytes", "Free space on the data directory's disk.")
		floorBytes   = gauge("tarn_disk_floor_bytes", "The free space below which telemetry is refused.")
		rollupLag    = gauge("tarn_rollup_lag_seconds", "How far the rollups trail the present.")
		growth       = gauge("tarn_lake_growth_bytes_per_day", "Growth of the live data.")
		fullAt       = gauge("tarn_lake_full_timestamp_seconds", "When the lake reaches max_bytes or the free-disk floor. Absent if retention ends its growth first.")
		lastMerge    = gauge("tarn_last_merge_timestamp_seconds", "When the frequent merge last ended without an error.")
		lastCycle    = gauge("tarn_last_cycle_timestamp_seconds", "When the cycle last ended without an error.")

		rows          = gauge("tarn_lake_rows", "Live rows.", "tenant", "table")
		bytes         = gauge("tarn_lake_bytes", "Live files, their sidecars, and inlined rows.", "tenant", "table")
		files         = gauge("tarn_lake_files", "Live files.", "tenant", "table")
		smallFiles    = gauge("tarn_lake_small_files", "Live files under 2 MiB, beyond three a day.", "tenant", "table")
		inlinedRows   = gauge("tarn_lake_inlined_rows", "Live rows in the catalog.", "tenant", "table")
		replacedBytes = gauge("tarn_lake_replaced_bytes", "Files that only older snapshots still need.", "tenant", "table")
	)
	registry.Gauges(all, func(ctx context.Context, report meter.Report) {
		ctx, cancel := context.WithTimeout(ctx, gaugeTimeout)
		defer cancel()
		s, tables, err := m.Status(ctx)
		if err != nil {
			return
		}
		report(snapshots, float64(s.NewestSnapshot-s.OldestSnapshot+1))
		report(snapshotRate, s.SnapshotsAMinute)
		report(unreadable, float64(s.UnreadableFiles))
		report(freeBytes, float64(s.FreeBytes))
		report(floorBytes, float64(s.MinFreeBytes))
		report(rollupLag, s.RollupLagSeconds)
		if s.GrowthBytesPerDay != nil {
			report(growth, *s.GrowthBytesPerDay)
		}
		for moment, at := range map[*meter.Gauge]*time.Time{fullAt: s.FullAt, lastMerge: s.LastMerge, lastCycle: s.LastCycle} {
			if at != nil {
				report(moment, float64(at.Unix()))
			}
		}
		for _, t := range tables {
			report(rows, float64(t.Rows), t.Tenant, t.Table)
			report(bytes, float64(t.Bytes), t.Tenant, t.Table)
			report(files, float64(t.Files), t.Tenant, t.Table)
			report(smallFiles, float64(t.SmallFiles), t.Tenant, t.Table)
			report(inlinedRows, float64(t.InlinedRows), t.Tenant, t.Table)
			report(replacedBytes, float64(t.ReplacedBytes), t.Tenant, t.Table)
		}
	})
}
