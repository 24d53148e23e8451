// Package filelist gives engines that read only Parquet the files of a snapshot.
package filelist

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/timeparse"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
)

const (
	// maxHold catches a mistake that would keep every replaced file for years.
	maxHold = 30 * 24 * time.Hour
	// uninlineTimeout is how long to wait for another node, which acts at its next merge.
	uninlineTimeout = 5 * time.Minute
	pollInterval    = 500 * time.Millisecond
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

// Lake is what a Lister needs of a lake.
type Lake interface {
	Store() blob.Store
	Pin(ctx context.Context, id int64) (*lake.Snapshot, error)
	Hold(ctx context.Context, id int64, until time.Time) error
	SnapshotRange(ctx context.Context) (oldest, newest int64, err error)
	DataFiles(ctx context.Context, table catalog.Table, snapshot int64, within catalog.TimeRange) (files []catalog.File, skipped int, err error)
	Slices(ctx context.Context, table catalog.Table, snapshot int64) ([]catalog.Slice, error)
}

// Lister lists one lake's files.
type Lister struct {
	Lake  Lake
	Flush func(context.Context) error
	// Uninline makes a snapshot in which a table has no inlined rows, or asks another node to.
	Uninline func(context.Context, catalog.Table) error
}

// parsedRequest is a FilesRequest that has been checked.
type parsedRequest struct {
	table *schema.Table
	times catalog.TimeRange
	hold  time.Duration
}

func (r FilesRequest) parse(now time.Time) (q parsedRequest, err error) {
	q.table = schema.TableNamed(r.Table)
	if q.table == nil {
		return q, errs.BadInput.Errorf("there is no table %q; the tables are spans, logs and metrics", r.Table)
	}
	if r.Snapshot != nil && *r.Snapshot < 0 {
		return q, errs.BadInput.Errorf("snapshot: %d is not a snapshot's id", *r.Snapshot)
	}
	moment := func(name, text string, absent int64, shift time.Duration) (int64, error) {
		if text == "" {
			return absent, nil
		}
		at, err := timeparse.ParseMoment(text, now)
		if err != nil {
			return 0, errs.BadInput.Errorf("%s: %v", name, err)
		}
		return at.Add(shift).UnixMicro(), nil
	}
	if q.times.From, err = moment("from", r.From, catalog.AllTime.From, 0); err != nil {
		return q, err
	}
	// A request leaves out the time that it ends at, and a TimeRange includes it.
	if q.times.To, err = moment("to", r.To, catalog.AllTime.To, -time.Nanosecond); err != nil {
		return q, err
	}
	if q.times.To < q.times.From {
		return q, errs.BadInput.Errorf("from must come before to")
	}
	if r.Hold == "" {
		return q, nil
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
	} else {
		err = l.checkAllParquet(ctx, table, first.ID, q.times)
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

func (l Lister) checkAllParquet(ctx context.Context, table catalog.Table, snapshot int64, times catalog.TimeRange) error {
	inlined, err := l.hasInlined(ctx, table, snapshot, times)
	if err != nil || !inlined {
		return err
	}
	return errs.Conflict.Errorf("snapshot %d has rows of %s that are inlined in the catalog, so no list of files is whole. "+
		"Leave out the snapshot to get a new one that has none", snapshot, table)
}

// awaitAllParquet finds the first snapshot, from a given one on, that has no inlined rows within the times.
// It looks at each in turn, since the very next flush may inline rows again.
func (l Lister) awaitAllParquet(ctx context.Context, table catalog.Table, snapshot int64, times catalog.TimeRange) (int64, error) {
	deadline := time.Now().Add(uninlineTimeout)
	var pause time.Duration // none at first, when this node has usually done the work itself
	for time.Now().Before(deadline) {
		_, newest, err := l.Lake.SnapshotRange(ctx)
		if err != nil {
			return 0, err
		}
		for ; snapshot <= newest; snapshot++ {
			inlined, err := l.hasInlined(ctx, table, snapshot, times)
			if err != nil {
				return 0, err
			}
			if !inlined {
				return snapshot, nil
			}
		}
		if err := l.Uninline(ctx, table); err != nil {
			return 0, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return 0, ctx.Err()
		}
		pause = pollInterval
	}
	return 0, errs.Conflict.Errorf("no maintainer moved the inlined rows of %s to Parquet within %s; check that one runs, and the lake's last_error", table, uninlineTimeout)
}

func (l Lister) fill(ctx context.Context, list *FileList, table catalog.Table, q parsedRequest) error {
	files, _, err := l.Lake.DataFiles(ctx, table, list.Snapshot, q.times)
	for _, file := range files {
		list.Files = append(list.Files, l.Lake.Store().Root()+file.Key)
		list.Rows += file.Rows
		list.Bytes += file.Size
	}
	slices.Sort(list.Files)
	if err != nil || q.hold == 0 {
		return err
	}
	list.HeldUntil = new(time.Now().Add(q.hold).UTC())
	return l.Lake.Hold(ctx, list.Snapshot, *list.HeldUntil)
}
