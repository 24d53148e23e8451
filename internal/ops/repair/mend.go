package repair

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
)

const caller lake.Caller = "repair"

// Mended is a file that a repair acted on, or would in a dry run.
type Mended struct {
	Path    string    `json:"path"`
	Detail  string    `json:"detail" doc:"What was wrong with it"`
	Table   string    `json:"table"`
	Rows    int64     `json:"rows"`
	From    time.Time `json:"from" doc:"The time of its earliest row"`
	To      time.Time `json:"to"`
	MovedTo string    `json:"moved_to,omitempty"`
}

// Mending is what a repair did.
type Mending struct {
	DryRun          bool     `json:"dry_run"`
	FilesChecked    int64    `json:"files_checked"`
	Files           []Mended `json:"files"`
	NeedsAcceptLoss bool     `json:"needs_accept_loss,omitempty" doc:"In a dry run: most files are missing, so the quarantine would stop"`
}

// mendEach offers every live file to mend, which fills in Detail if it acts.
func mendEach(ctx context.Context, l Lake, dryRun bool, mend func(catalog.Table, catalog.File, *Mended) error) (Mending, error) {
	result := Mending{DryRun: dryRun, Files: []Mended{}}
	snapshot, err := l.Pin(ctx, lake.Newest)
	if err != nil {
		return result, err
	}
	defer snapshot.Release()
	tables, listErr := snapshot.AllParts(ctx)
	for _, table := range tables {
		for _, file := range table.Files {
			result.FilesChecked++
			mended := Mended{
				Path: l.Store().Root() + file.Key, Table: table.Table.String(), Rows: file.Rows,
				From: time.UnixMicro(file.MinTime).UTC(), To: time.UnixMicro(file.MaxTime).UTC(),
			}
			if err := mend(table.Table, file, &mended); err != nil {
				return result, err
			}
			if mended.Detail != "" {
				result.Files = append(result.Files, mended)
			}
		}
	}
	return result, listErr
}

// QuarantineOptions say how far a quarantine may go.
type QuarantineOptions struct {
	DryRun     bool `json:"dry_run,omitempty"`
	AcceptLoss bool `json:"accept_loss,omitempty" doc:"Go on even if most files are missing"`
}

// Quarantine takes unreadable files out of the lake, and keeps what is left of them.
// It stops if most are missing, which is more likely a disk that is not mounted than a loss.
func Quarantine(ctx context.Context, l Lake, options QuarantineOptions) (Mending, error) {
	missing, all, err := countMissing(ctx, l)
	if err != nil {
		return Mending{}, err
	}
	mustStop := missing > 1 && missing > all/2 && !options.AcceptLoss
	if mustStop && !options.DryRun {
		return Mending{}, errs.Conflict.Errorf("%d of the lake's %d files are missing from %s, so nothing was changed. "+
			"See that the disk is mounted, or the bucket is the right one. If they are lost for good, add --accept-loss", missing, all, l.Store().Root())
	}
	done, err := quarantineEach(ctx, l, options.DryRun)
	done.NeedsAcceptLoss = mustStop
	return done, err
}

func countMissing(ctx context.Context, l Lake) (missing, all int, err error) {
	snapshot, err := l.Pin(ctx, lake.Newest)
	if err != nil {
		return 0, 0, err
	}
	defer snapshot.Release()
	tables, listErr := snapshot.AllParts(ctx)
	if listErr != nil && errs.KindOf(listErr).MayPass() { // any other comes again in mendEach, which goes on past it
		return 0, 0, listErr
	}
	for _, table := range tables {
		all += len(table.Files)
		for _, file := range table.Files {
			object, err := l.Store().Open(ctx, file.Key)
			switch {
			case err == nil:
				_ = object.Close() // nothing was written
			case errors.Is(err, fs.ErrNotExist):
				missing++
			case errors.Is(err, blob.ErrUnavailable):
				return 0, 0, err
			}
		}
	}
	return missing, all, ctx.Err()
}

func quarantineEach(ctx context.Context, l Lake, dryRun bool) (Mending, error) {
	return mendEach(ctx, l, dryRun, func(table catalog.Table, file catalog.File, mended *Mended) error {
		err := l.CheckFile(ctx, file)
		damage, found := errors.AsType[*lake.UnreadableFileError](err)
		if !found {
			return err
		}
		mended.Detail = damage.Cause.Error()
		if dryRun {
			return nil
		}
		// First the move: after a crash the file is missing, and a second run finishes the work.
		kept, err := l.SetAside(ctx, file.Key)
		if err == nil {
			mended.MovedTo = kept
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		_, err = l.Commit(ctx, caller, uuid.NewString(), func(c *catalog.Change) error { return c.Quarantine(table, file) })
		if errors.Is(err, catalog.ErrNotLive) {
			return nil // retention came first
		}
		return err
	})
}

// Reindex writes again each sidecar that is missing or does not match its file's rows.
func Reindex(ctx context.Context, l Lake, dryRun bool) (Mending, error) {
	return mendEach(ctx, l, dryRun, func(_ catalog.Table, file catalog.File, mended *Mended) error {
		found, err := inspect(ctx, l, file)
		if err != nil || found.sidecarFault == "" {
			return err
		}
		mended.Path = sidecar.KeyFor(mended.Path)
		mended.Detail = found.sidecarFault
		if dryRun {
			return nil
		}
		return l.WriteSidecar(ctx, file.Key, found.sidecar)
	})
}
