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
func (p Policy) Step(ctx context.Context, l *lake.Lake, now time.Time, result *Removed) (more bool, err error) {
	chosenAt := time.Now() // however long this stalls, a later maintainer's merges are later than its marks
	snapshot, err := l.Pin(ctx, lake.Newest)
	if err != nil {
		return false, err
	}
	defer snapshot.Release()
	tables, listErr := snapshot.AllParts(ctx)
	doomed := p.choose(tables, now)
	more, doomed = len(doomed) > partsPerStep, doomed[:min(len(doomed), partsPerStep)]
	if len(doomed) == 0 {
		return false, listErr
	}
	byTable := map[int64]catalog.Parts{}
	for _, d := range doomed {
		others := byTable[d.Table.ID]
		byTable[d.Table.ID] = catalog.Parts{Table: d.Table, Files: append(others.Files, d.Files...), Slices: append(others.Slices, d.Slices...)}
	}
	if err := drop(ctx, l, byTable, chosenAt); err != nil {
		return false, errors.Join(listErr, err)
	}
	for _, parts := range byTable {
		rowCount, _ := parts.Totals()
		result.FilesDropped, result.RowsDropped = result.FilesDropped+int64(len(parts.Files)), result.RowsDropped+rowCount
	}
	return more, listErr
}

func (p Policy) choose(tables []catalog.Parts, now time.Time) (doomed []part) {
	var kept []part
	var keptBytes int64
	consider := func(one catalog.Parts) {
		_, bytes := one.Totals()
		if candidate := (part{one, one.Extents()[0], bytes}); p.For(one.Table).Expired(candidate.Extent, now) {
			doomed = append(doomed, candidate)
		} else {
			kept, keptBytes = append(kept, candidate), keptBytes+bytes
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
	slices.SortFunc(doomed, oldestFirst)
	slices.SortFunc(kept, oldestFirst)
	for ; p.MaxBytes > 0 && keptBytes > p.MaxBytes; kept = kept[1:] {
		doomed, keptBytes = append(doomed, kept[0]), keptBytes-kept[0].bytes
	}
	return doomed
}

func drop(ctx context.Context, l *lake.Lake, byTable map[int64]catalog.Parts, chosenAt time.Time) error {
	for _, parts := range byTable {
		for _, day := range parts.ByDay() {
			if err := writeMark(ctx, l.Store(), *day, chosenAt); err != nil {
				return err
			}
		}
	}
	_, err := l.Commit(context.WithoutCancel(ctx), caller, uuid.NewString(), func(change *catalog.Change) error {
		for _, parts := range byTable {
			if err := change.Drop(parts); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}
