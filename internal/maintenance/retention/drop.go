package retention

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

const (
	caller lake.Caller = "retention"
	// partsPerStep bounds the time that one commit holds the gate.
	partsPerStep = 200
)

// Removed counts what was removed.
type Removed struct {
	FilesDropped     int64 `json:"files_dropped" doc:"Files that retention took out of the lake"`
	RowsDropped      int64 `json:"rows_dropped"`
	SnapshotsExpired int64 `json:"snapshots_expired"`
	FilesDeleted     int64 `json:"files_deleted" doc:"Files that no snapshot had any more, and that left the disk"`
	OrphansDeleted   int64 `json:"orphans_deleted"`
	// OrphansSetAside lists paths in the quarantine directory.
	OrphansSetAside []string `json:"orphans_set_aside,omitempty" doc:"Files with rows that the lake does not have"`
}

// part is one file or slice.
type part struct {
	catalog.Parts
	datafile.Extent
	bytes int64
}

// Step drops some of the files and slices that the policy does not keep, oldest first, and reports
// whether to go on. No merge may run beside it: a mark must not outdate a file that holds its rows.
func (p Policy) Step(ctx context.Context, l DropLake, now time.Time, result *Removed) (more bool, err error) {
	return step(ctx, l, result, func(tables []catalog.Parts) []part { return p.choose(tables, now) })
}

func step(ctx context.Context, l DropLake, result *Removed, choose func([]catalog.Parts) []part) (more bool, err error) {
	// The marks carry this time. However long this process then stalls, what a later maintainer merges is newer than they are.
	chosenAt := time.Now()
	snapshot, err := l.Pin(ctx, lake.Newest)
	if err != nil {
		return false, err
	}
	defer snapshot.Release()
	tables, listErr := snapshot.AllParts(ctx)
	chosen := choose(tables)
	more = len(chosen) > partsPerStep
	if more {
		chosen = chosen[:partsPerStep]
	}
	if len(chosen) == 0 {
		return false, listErr
	}
	dropped := byTable(chosen)
	if err := drop(ctx, l, dropped, chosenAt); err != nil {
		return false, errors.Join(listErr, err)
	}
	for _, parts := range dropped {
		rowCount, _ := parts.Totals()
		result.FilesDropped += int64(len(parts.Files))
		result.RowsDropped += rowCount
	}
	return more, listErr
}

func byTable(chosen []part) map[string]catalog.Parts {
	tables := map[string]catalog.Parts{}
	for _, one := range chosen {
		parts := tables[one.Table.String()]
		parts.Table = one.Table
		parts.Files = append(parts.Files, one.Files...)
		parts.Slices = append(parts.Slices, one.Slices...)
		tables[one.Table.String()] = parts
	}
	return tables
}

// choose lists what has expired, and then as much of the rest as brings the lake within MaxBytes, each oldest first.
func (p Policy) choose(tables []catalog.Parts, now time.Time) (chosen []part) {
	var kept []part
	var keptBytes int64
	consider := func(one catalog.Parts) {
		_, bytes := one.Totals()
		candidate := part{one, one.Extents()[0], bytes}
		if p.For(one.Table).Expired(candidate.Extent, now) {
			chosen = append(chosen, candidate)
		} else {
			kept = append(kept, candidate)
			keptBytes += bytes
		}
	}
	for _, table := range tables {
		for i := range table.Files {
			consider(catalog.Parts{Table: table.Table, Files: table.Files[i : i+1]})
		}
		for i := range table.Slices {
			consider(catalog.Parts{Table: table.Table, Slices: table.Slices[i : i+1]})
		}
	}
	oldestFirst := func(a, b part) int {
		return cmp.Or(cmp.Compare(a.MaxTime, b.MaxTime), cmp.Compare(a.LastArrival, b.LastArrival))
	}
	slices.SortFunc(chosen, oldestFirst)
	slices.SortFunc(kept, oldestFirst)
	for _, oldest := range kept {
		if p.MaxBytes <= 0 || keptBytes <= p.MaxBytes {
			break
		}
		chosen = append(chosen, oldest)
		keptBytes -= oldest.bytes
	}
	return chosen
}

// drop makes the marks durable before the commit. Otherwise a crash between the two could let a rebuild revive the rows.
func drop(ctx context.Context, l DropLake, tables map[string]catalog.Parts, chosenAt time.Time) error {
	for _, parts := range tables {
		for _, day := range parts.ByDay() {
			if err := writeMark(ctx, l.Store(), *day, chosenAt); err != nil {
				return err
			}
		}
	}
	_, err := l.Commit(context.WithoutCancel(ctx), caller, uuid.NewString(), func(change *catalog.Change) error {
		for _, parts := range tables {
			if err := change.Drop(parts); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}
