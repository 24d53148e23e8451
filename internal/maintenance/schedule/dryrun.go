package schedule

import (
	"context"
	"fmt"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/wal"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// DryRun is what a cycle that is asked for now would remove.
type DryRun struct {
	Retention  string              `json:"retention" doc:"The settings that it would apply"`
	Tables     []retention.Removal `json:"tables"`
	Estimate   string              `json:"estimate,omitempty" doc:"Why the cycle may remove another amount, if it may"`
	WaitsUntil *time.Time          `json:"waits_until,omitempty" doc:"New settings remove nothing by themselves before this"`
}

// Removed adds up the tables, as the cycle's result would.
func (d DryRun) Removed() (removed retention.Removed) {
	for _, table := range d.Tables {
		removed.RowsDropped += table.Rows
		removed.FilesDropped += table.Files
	}
	return removed
}

// CheckDryRun refuses a dry run of any task but the cycle.
func (t Task) CheckDryRun() error {
	if t != Cycle {
		return errs.BadInput.Errorf("only the cycle has a dry run, since a %s removes no rows", t)
	}
	return nil
}

func planCycle(policy retention.Policy, tables []catalog.Parts) DryRun {
	plan := DryRun{Retention: policy.String(), Tables: policy.Plan(tables, time.Now())}
	if needsMergeToFit(tables, policy.MaxBytes) {
		plan.Estimate = "the lake is over max_bytes, and the cycle will first merge its newest files, which makes them smaller"
	}
	return plan
}

// DryRun flushes, as a cycle would, and changes nothing else. Any node can answer.
func (r *Runner) DryRun(ctx context.Context) (DryRun, error) {
	if err := r.awaitReady(ctx); err != nil {
		return DryRun{}, err
	}
	_ = r.writer.Flush(ctx) // the cycle too goes on without
	settings, err := r.lakeSettings(ctx)
	if err != nil {
		return DryRun{}, err
	}
	tables, err := r.lake.AllParts(ctx, catalog.AllTime.To)
	plan := planCycle(settings.Retention, tables)
	plan.WaitsUntil = settings.waitsUntil()
	return plan, err
}

// StoppedLake is what DryRunStopped reads of a lake.
type StoppedLake interface {
	MetadataReader
	Directory() lake.Directory
	AllParts(ctx context.Context, snapshot int64) ([]catalog.Parts, error)
	CommittedSequence(ctx context.Context, writer string) (uint64, error)
}

// DryRunStopped is Runner.DryRun for a lake that has no write path open. It counts the rows that a cycle
// would first replay from the write-ahead log, and leaves them there.
func DryRunStopped(ctx context.Context, l StoppedLake) (DryRun, error) {
	settings, err := StoredSettings(ctx, l)
	if err != nil {
		return DryRun{}, err
	}
	tables, err := l.AllParts(ctx, catalog.AllTime.To)
	if err != nil {
		return DryRun{}, err
	}
	logged, err := readUnflushed(ctx, l)
	if err != nil {
		return DryRun{}, err
	}
	policy := settings.Retention
	dependsOnLog := false
	for at, slice := range logged {
		rule := policy.For(at.table)
		dependsOnLog = dependsOnLog || policy.MaxBytes > 0 || rule.MaxAge > 0 && rule.Due(slice.Extent).From < time.Now().UnixMicro()
		tables = append(tables, catalog.Parts{Table: at.table, Slices: []catalog.Slice{slice}})
	}
	plan := planCycle(policy, tables)
	plan.WaitsUntil = settings.waitsUntil()
	if dependsOnLog {
		plan.Estimate = "some rows are only in the write-ahead log, so their files and sizes are not known yet; `tarn maintain flush` stores them"
	}
	return plan, nil
}

type tableDay struct {
	table catalog.Table
	day   rows.Day
}

// readUnflushed describes the rows that no snapshot holds, as one slice for each table and day.
func readUnflushed(ctx context.Context, l StoppedLake) (map[tableDay]catalog.Slice, error) {
	logs, err := wal.Leftovers(l.Directory().WAL())
	if err != nil {
		return nil, err
	}
	found := map[tableDay]catalog.Slice{}
	for _, log := range logs {
		committed, err := l.CommittedSequence(ctx, log.Writer)
		if err != nil {
			return nil, err
		}
		contents, err := log.ReadAll()
		if err != nil {
			return nil, err
		}
		for _, record := range contents.Records {
			if record.Sequence <= committed {
				continue
			}
			if err := addRequest(found, record.Payload); err != nil {
				return nil, fmt.Errorf("request %d in the write-ahead log of writer %s cannot be read: %w", record.Sequence, log.Writer, err)
			}
		}
	}
	return found, nil
}

func addRequest(found map[tableDay]catalog.Slice, payload []byte) error {
	request, err := writer.ParseLogged(payload)
	if err != nil {
		return err
	}
	batch := rows.NewBatch(request.Table)
	if err := request.AddTo(batch); err != nil {
		return err
	}
	for index := range int32(batch.Len) {
		rowTime := rows.Row{Batch: batch, Index: index}.Word(batch.Table.Time)
		at := tableDay{catalog.Table{Tenant: request.Tenant, Schema: request.Table}, rows.DayOf(rowTime)}
		extent := datafile.Extent{MinTime: rowTime, MaxTime: rowTime, FirstArrival: request.Arrival, LastArrival: request.Arrival}
		slice, seen := found[at]
		if seen {
			extent = extent.Join(slice.Extent)
		}
		slice.Extent = extent
		slice.Rows++
		found[at] = slice
	}
	return nil
}
