// Package health reports on the lake itself: its files, its growth, and its background work.
package health

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// Work is the state of the write path and of the background work.
type Work struct {
	WALBytes         int64      `json:"wal_bytes"`
	BufferBytes      int64      `json:"buffer_bytes" doc:"Acknowledged rows that no snapshot holds yet"`
	Refusing         string     `json:"refusing" doc:"Why telemetry is being refused, if it is"`
	MaxBytes         int64      `json:"max_bytes" doc:"Retention's size limit; 0 if there is none"`
	MinFreeBytes     int64      `json:"min_free_bytes" doc:"The free-disk floor"`
	RollupReach      *time.Time `json:"rollup_reach" nullable:"true" doc:"Rows before this are in the rollups"`
	RollupFrom       *time.Time `json:"rollup_from" nullable:"true" doc:"Set while older rows are still being taken in"`
	RollupLagSeconds float64    `json:"rollup_lag_seconds" doc:"From the reach, or else the start, until now"`
	LastMerge        *time.Time `json:"last_merge" nullable:"true" doc:"When the frequent merge last ended without an error"`
	LastCycle        *time.Time `json:"last_cycle" nullable:"true"`
	UnreadableFiles  int64      `json:"unreadable_files" doc:"Damaged files that merges have met"`
	LastError        string     `json:"last_error" doc:"Of the tasks whose latest run failed"`
}

// Status is the lake now.
type Status struct {
	Time              time.Time  `json:"time"`
	OldestSnapshot    int64      `json:"oldest_snapshot"`
	NewestSnapshot    int64      `json:"newest_snapshot"`
	SnapshotsAMinute  float64    `json:"snapshots_per_minute" doc:"The mean of the last five whole minutes"`
	LiveBytes         int64      `json:"live_bytes"`
	FreeBytes         int64      `json:"disk_free_bytes"`
	DiskBytes         int64      `json:"disk_bytes"`
	GrowthBytesPerDay *float64   `json:"growth_bytes_per_day" nullable:"true" doc:"Over up to a day; null until there is an hour of history"`
	FullAt            *time.Time `json:"full_at" nullable:"true" doc:"The day on which the outlook reaches the limit; null if retention ends the growth first"`
	Limit             string     `json:"nearest_limit" enum:"disk,max_bytes,none"`
	Remote            bool       `json:"remote" doc:"The files are in a bucket, so they do not fill the disk"`
	Work
}

// Lake is what a Monitor needs of a lake.
type Lake interface {
	Directory() lake.Directory
	IsRemote() bool
	GateTimes() []lake.GateTime
	Update(ctx context.Context, caller lake.Caller, update func(*catalog.Tx) error) error
	SnapshotRange(ctx context.Context) (oldest, newest int64, err error)
	Usage(ctx context.Context) ([]catalog.TableUsage, error)
	AllParts(ctx context.Context, snapshot int64) ([]catalog.Parts, error)
	TenantSizes(ctx context.Context) (map[string]int64, error)
	StorageSamples(ctx context.Context) ([]catalog.StorageSample, error)
	SnapshotRates(ctx context.Context) ([]catalog.SnapshotRate, error)
	Activity(ctx context.Context) ([]catalog.Activity, error)
	Compactions(ctx context.Context) ([]catalog.Compaction, error)
}

// Monitor is safe for concurrent use.
type Monitor struct {
	Lake Lake
	Work func() Work
	// Retention is the lake's policy, and the time before which it removes nothing, if it is new.
	Retention func(context.Context) (policy retention.Policy, waitsUntil *time.Time, err error)

	forecast forecast
}

// Status describes the lake now, and also returns the tables that it added up.
func (m *Monitor) Status(ctx context.Context) (Status, []catalog.TableUsage, error) {
	s, tables, err := m.measure(ctx)
	if err == nil {
		s.FullAt = m.fullAt(ctx, s)
	}
	return s, tables, err
}

// measure is Status without FullAt.
func (m *Monitor) measure(ctx context.Context) (s Status, tables []catalog.TableUsage, err error) {
	s = Status{Time: time.Now().UTC(), Remote: m.Lake.IsRemote(), Work: m.Work()}
	if s.OldestSnapshot, s.NewestSnapshot, err = m.Lake.SnapshotRange(ctx); err != nil {
		return s, nil, err
	}
	if s.FreeBytes, s.DiskBytes, err = m.Lake.Directory().Space(); err != nil {
		return s, nil, err
	}
	if tables, err = m.Lake.Usage(ctx); err != nil {
		return s, nil, err
	}
	for _, table := range tables {
		s.LiveBytes += table.Bytes
	}
	rates, err := m.Lake.SnapshotRates(ctx)
	if err != nil {
		return s, nil, err
	}
	const minutes = 5
	for _, rate := range rates {
		age := s.Time.Truncate(time.Minute).Sub(rate.Minute)
		if age > 0 && age <= minutes*time.Minute {
			s.SnapshotsAMinute += float64(rate.Snapshots) / minutes
		}
	}
	samples, err := m.Lake.StorageSamples(ctx)
	s.project(samples)
	return s, tables, err
}

// project finds the nearest limit, and draws a line from the oldest sample of the last day through the present.
func (s *Status) project(samples []catalog.StorageSample) {
	room := s.FreeBytes - s.MinFreeBytes
	s.Limit = "disk"
	if s.Remote {
		room = math.MaxInt64
		s.Limit = "none"
	}
	if s.MaxBytes > 0 && s.MaxBytes-s.LiveBytes < room {
		s.Limit = "max_bytes"
	}
	first := slices.IndexFunc(samples, func(sample catalog.StorageSample) bool { return s.Time.Sub(sample.Time) <= day })
	if first < 0 || s.Time.Sub(samples[first].Time) < minHistory {
		return
	}
	grown := s.LiveBytes
	for _, sample := range samples {
		if sample.Time.Equal(samples[first].Time) {
			grown -= sample.Bytes
		}
	}
	growth := float64(grown) * float64(day) / float64(s.Time.Sub(samples[first].Time))
	s.GrowthBytesPerDay = &growth
}

// Sample records each tenant's size.
func (m *Monitor) Sample(ctx context.Context, now time.Time) error {
	bytes, err := m.Lake.TenantSizes(ctx)
	if err != nil {
		return err
	}
	return m.Lake.Update(ctx, "health", func(tx *catalog.Tx) error {
		tx.SampleStorage(now, bytes)
		return nil
	})
}

// GateTimes is the lake's, in the form of the other reports.
func (m *Monitor) GateTimes(context.Context) ([]lake.GateTime, error) { return m.Lake.GateTimes(), nil }

// Reports are the SQL tables. They speak of every tenant.
func (m *Monitor) Reports() []session.Report {
	return []session.Report{
		session.NewReport("lake_status", func(ctx context.Context) ([]Status, error) {
			status, _, err := m.Status(ctx)
			return []Status{status}, err
		}),
		session.NewReport("lake_tables", m.Lake.Usage),
		session.NewReport("lake_snapshots", m.Lake.SnapshotRates),
		session.NewReport("lake_storage", m.Lake.StorageSamples),
		session.NewReport("lake_activity", m.Lake.Activity),
		session.NewReport("lake_compactions", m.Lake.Compactions),
		session.NewReport("lake_gate", m.GateTimes),
	}
}
