// Package filelist gives engines that read only Parquet the files of a snapshot.
package filelist

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/timeparse"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
)

const (
	// maxHold catches a slip that would keep every replaced file for years.
	maxHold = 30 * 24 * time.Hour
	// patience is for another node, which acts at its next merge.
	patience = 5 * time.Minute
	poll     = 500 * time.Millisecond
)

// FilesRequest asks for the files of a table.
type FilesRequest struct {
	Table    string `json:"table" doc:"spans, logs or metrics"`
	Tenant   string `json:"tenant,omitempty" doc:"By default main"`
	Snapshot *int64 `json:"snapshot,omitempty" doc:"By default a new one with every acknowledged row, none of them inlined"`
	From     string `json:"from,omitempty" doc:"Leaves out the files whose rows are all earlier"`
	To       string `json:"to,omitempty" doc:"Leaves out the files whose rows are all at this time or later"`
	Hold     string `json:"hold,omitempty" doc:"Keeps the files for this long, as in 2h"`
}

// FileList is its answer.
type FileList struct {
	Snapshot  int64      `json:"snapshot"`
	Files     []string   `json:"files" doc:"Full paths or URLs"`
	Rows      int64      `json:"rows"`
	Bytes     int64      `json:"bytes"`
	HeldUntil *time.Time `json:"held_until,omitempty"`
}

// Lister lists one lake's files.
type Lister struct {
	Lake  *lake.Lake
	Flush func(context.Context) error
	// Uninline makes a snapshot in which a table has no inlined rows, or asks another node to.
	Uninline func(context.Context, catalog.Table) error
}

type question struct {
	table *schema.Table
	times catalog.TimeRange
	hold  time.Duration
}

func (r FilesRequest) parse(now time.Time) (q question, err error) {
	q.table = schema.TableNamed(r.Table)
	if q.table == nil {
		return q, errs.BadInput.Errorf("there is no table %q; the tables are spans, logs and metrics", r.Table)
	}
	if r.Snapshot != nil && *r.Snapshot < 0 {
		return q, errs.BadInput.Errorf("snapshot: %d is not a snapshot's id", *r.Snapshot)
	}
	moment := func(name, text string, absent, shift int64) (int64, error) {
		if text == "" {
			return absent, nil
		}
		at, err := timeparse.ParseMoment(text, now)
		if err != nil {
			return 0, errs.BadInput.Errorf("%s: %v", name, err)
		}
		return at.Add(time.Duration(shift)).UnixMicro(), nil
	}
	var toErr error
	q.times.From, err = moment("from", r.From, catalog.AllTime.From, 0)
	q.times.To, toErr = moment("to", r.To, catalog.AllTime.To, -1)
	err = cmp.Or(err, toErr)
	if err == nil && q.times.To < q.times.From {
		err = errs.BadInput.Errorf("from must come before to")
	}
	if err != nil || r.Hold == "" {
		return q, err
	}
	q.hold, err = timeparse.Parse(r.Hold)
	if err != nil || q.hold <= 0 || q.hold > maxHold {
		return q, errs.BadInput.Errorf("hold: %q is not a length of time up to 30d, such as 2h", r.Hold)
	}
	return q, nil
}

// List names the files that have exactly a snapshot's rows, or those of them that may be within the times.
func (l Lister) List(ctx context.Context, r FilesRequest) (list FileList, err error) {
	q, err := r.parse(time.Now())
	if err == nil && r.Snapshot == nil {
		err = l.Flush(ctx)
	}
	if err != nil {
		return list, err
	}
	// The pin keeps every later snapshot too.
	first, err := l.Lake.Pin(ctx, *cmp.Or(r.Snapshot, new(lake.Newest)))
	if err != nil {
		return list, err
	}
	defer first.Release()
	list = FileList{Snapshot: first.ID, Files: []string{}}
	tenant := cmp.Or(r.Tenant, schema.DefaultTenant)
	table, exists, err := first.Table(ctx, tenant, q.table)
	if !exists {
		return list, cmp.Or(err, errs.NotFound.Errorf("the tenant %q has stored nothing", tenant))
	}
	if r.Snapshot == nil {
		list.Snapshot, err = l.awaitAllParquet(ctx, table, first.ID, q.times)
	} else if inlined, inlinedErr := l.hasInlined(ctx, table, first.ID, q.times); inlined || inlinedErr != nil {
		err = cmp.Or(inlinedErr, errs.Conflict.Errorf("snapshot %d has rows of %s that are inlined in the catalog, so no list of files is whole. Leave out the snapshot to get a new one that has none", first.ID, table))
	}
	if err == nil {
		err = l.fill(ctx, &list, table, q)
	}
	return list, cmp.Or(err, first.Confirm(ctx))
}

func (l Lister) hasInlined(ctx context.Context, table catalog.Table, snapshot int64, times catalog.TimeRange) (bool, error) {
	inlined, err := l.Lake.Slices(ctx, table, snapshot)
	return slices.ContainsFunc(inlined, func(s catalog.Slice) bool { return s.Times().Overlaps(times) }), err
}

// awaitAllParquet finds the first such snapshot from one on. It looks at each, since the very next flush may inline rows again.
func (l Lister) awaitAllParquet(ctx context.Context, table catalog.Table, snapshot int64, times catalog.TimeRange) (int64, error) {
	for pause, giveUp := time.Duration(0), time.Now().Add(patience); time.Now().Before(giveUp); pause = poll {
		_, newest, err := l.Lake.SnapshotRange(ctx)
		for ; snapshot <= newest && err == nil; snapshot++ {
			var inlined bool
			inlined, err = l.hasInlined(ctx, table, snapshot, times)
			if !inlined && err == nil {
				return snapshot, nil
			}
		}
		if err == nil {
			err = l.Uninline(ctx, table)
		}
		if err != nil {
			return 0, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return 0, errs.Conflict.Errorf("no maintainer moved the inlined rows of %s to Parquet within %s; check that one runs, and the lake's last_error", table, patience)
}

func (l Lister) fill(ctx context.Context, list *FileList, table catalog.Table, q question) error {
	files, _, err := l.Lake.DataFiles(ctx, table, list.Snapshot, q.times)
	for _, file := range files {
		list.Files, list.Rows, list.Bytes = append(list.Files, l.Lake.Store().Root()+file.Key), list.Rows+file.Rows, list.Bytes+file.Size
	}
	slices.Sort(list.Files)
	if err != nil || q.hold == 0 {
		return err
	}
	list.HeldUntil = new(time.Now().Add(q.hold).UTC())
	return l.Lake.Hold(ctx, list.Snapshot, *list.HeldUntil)
}
