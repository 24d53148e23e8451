package health

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Describe implements prometheus.Collector. Describing nothing lets a gauge be absent while it is unknown.
func (m *Monitor) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector. If the catalog cannot be read, the other metrics are still served.
func (m *Monitor) Collect(out chan<- prometheus.Metric) {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var labels prometheus.Labels
	gauge := func(name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("tarn_"+name, help, nil, labels), prometheus.GaugeValue, value)
	}
	moment := func(name, help string, at *time.Time) {
		if at != nil {
			gauge(name+"_timestamp_seconds", help, float64(at.Unix()))
		}
	}
	s, tables, err := m.Status(ctx)
	if err != nil {
		return
	}
	gauge("lake_snapshots", "Snapshots kept.", float64(s.NewestSnapshot-s.OldestSnapshot+1))
	gauge("lake_snapshots_per_minute", "The mean of the last five whole minutes.", s.SnapshotsAMinute)
	gauge("lake_unreadable_files", "Damaged files that merges have met.", float64(s.UnreadableFiles))
	gauge("disk_free_bytes", "Free space on the data directory's disk.", float64(s.FreeBytes))
	gauge("disk_floor_bytes", "The free space below which telemetry is refused.", float64(s.MinFreeBytes))
	gauge("rollup_lag_seconds", "How far the rollups trail the present.", s.RollupLagSeconds)
	if s.GrowthBytesPerDay != nil {
		gauge("lake_growth_bytes_per_day", "Growth of the live data.", *s.GrowthBytesPerDay)
	}
	moment("lake_full", "When that growth reaches max_bytes or the free-disk floor.", s.FullAt)
	moment("last_merge", "When the frequent merge last ended without an error.", s.LastMerge)
	moment("last_cycle", "When the cycle last ended without an error.", s.LastCycle)
	for _, t := range tables {
		labels = prometheus.Labels{"tenant": t.Tenant, "table": t.Table}
		gauge("lake_rows", "Live rows.", float64(t.Rows))
		gauge("lake_bytes", "Live files, their sidecars, and inlined rows.", float64(t.Bytes))
		gauge("lake_files", "Live files.", float64(t.Files))
		gauge("lake_small_files", "Live files under 2 MiB, beyond three a day.", float64(t.SmallFiles))
		gauge("lake_inlined_rows", "Live rows in the catalog.", float64(t.InlinedRows))
		gauge("lake_replaced_bytes", "Files that only older snapshots still need.", float64(t.ReplacedBytes))
	}
}
