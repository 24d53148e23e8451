package retention

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
)

// markAge is how long a mark stays at least. By then the deletion of what it hides is on disk.
const markAge = time.Hour

// Sweep removes the objects that the catalog does not know: what a crash left between writing a
// file and committing it. One with rows that the lake does not have, as after an old catalog was
// put back, is moved to quarantine instead. No merge and no retention may run beside it.
func Sweep(ctx context.Context, l SweepLake, now time.Time, result *Removed) error {
	// The store is listed first, then the uploads, then the catalog. A file passes through them in that
	// order, so one that is in the listing and in neither of the others will never be committed.
	directories := map[string][]string{}
	for object, err := range l.Store().List(ctx) {
		if err != nil {
			return err
		}
		directories[path.Dir(object.Key)] = append(directories[path.Dir(object.Key)], object.Key)
	}
	s := sweeper{lake: l, known: l.Unsettled(), marksBefore: oldestLogged(l.Directory(), now).Add(-markAge), result: result}
	if err := l.Heartbeat(ctx); err != nil {
		return err
	}
	// The sweep must write before it deletes. A commit whose sync failed can reappear after a crash,
	// and name a file that looks like an orphan now, unless a later transaction has overwritten it.
	var nodes []catalog.Node
	err := l.Update(ctx, cleanupCaller, func(tx *catalog.Tx) error {
		tx.SetSwept(now)
		nodes = tx.Evict()
		return nil
	})
	if err != nil {
		return err
	}
	for _, node := range nodes {
		s.spareSince(node.WritingSince, directories)
	}
	snapshot, err := l.Pin(ctx, lake.Newest)
	if err != nil {
		return err
	}
	defer snapshot.Release()
	tables, err := snapshot.AllParts(ctx)
	for _, table := range tables {
		err = errors.Join(err, s.sweepTable(ctx, table, directories))
	}
	return errors.Join(err, l.AbortAbandoned(ctx, now))
}

// oldestLogged is a time before which no segment of the write-ahead log was last written.
func oldestLogged(directory lake.Directory, now time.Time) time.Time {
	segments, err := os.ReadDir(directory.WAL())
	if err != nil {
		return time.Time{}
	}
	oldest := now
	for _, segment := range segments {
		info, err := segment.Info()
		if err == nil && info.ModTime().Before(oldest) {
			oldest = info.ModTime()
		}
	}
	return oldest
}

// sweeper is one run of Sweep. It never removes a file that some snapshot has or that a commit may yet
// take, and never deletes one with rows that the lake neither has nor removed on purpose.
type sweeper struct {
	lake SweepLake
	// known is the keys of the Parquet files that are not orphans.
	known map[string]bool
	// marksBefore is the time before which a mark hides no row of the write-ahead log.
	marksBefore time.Time
	result      *Removed
}

// spareSince takes as known the files that another node may yet commit.
func (s *sweeper) spareSince(since time.Time, directories map[string][]string) {
	for _, keys := range directories {
		for _, key := range keys {
			if !lake.NameTime(key).Before(since) {
				stem := strings.TrimSuffix(strings.TrimSuffix(key, sidecar.Suffix), ".parquet")
				s.known[stem+".parquet"] = true
			}
		}
	}
}

func (s *sweeper) sweepTable(ctx context.Context, table catalog.Parts, directories map[string][]string) error {
	keys, err := s.lake.KnownKeys(ctx, table.Table)
	if err != nil {
		return err
	}
	for _, key := range keys {
		s.known[key] = true
	}
	days := map[string]catalog.Parts{}
	for day, parts := range table.ByDay() {
		days[lake.DayDirectory(table.Table, day)] = *parts
	}
	for directory, keys := range directories {
		if strings.HasPrefix(directory+"/", table.Table.Prefix()) {
			err = errors.Join(err, s.sweepDay(ctx, days[directory], keys))
		}
	}
	return err
}

func (s *sweeper) sweepDay(ctx context.Context, live catalog.Parts, keys []string) (err error) {
	present := map[string]bool{}
	for _, key := range keys {
		present[key] = true
	}
	// accounted is the requests whose rows the lake has, or has removed on purpose.
	accounted := catalog.Parts{Slices: live.Slices}.Cover()
	isLive := map[string]bool{}
	for _, file := range live.Files {
		isLive[file.Key] = true
		if present[file.Key] {
			accounted.Add(file.Ranges)
		}
	}
	var marks []string
	for _, key := range keys {
		if !strings.HasSuffix(key, MarkSuffix) {
			continue
		}
		mark, err := ReadMark(ctx, s.lake.Store(), key)
		if saysNothingOfObject(ctx, err) {
			return err
		}
		if err == nil { // a mark that cannot be read is left alone, and accounts for nothing
			marks = append(marks, key)
			accounted.Add(mark.Ranges)
		}
	}
	// Names are in the order of time, and a mark is needed while any older file that is not live remains.
	oldestDead := "~" // after every name
	for _, key := range keys {
		stem, isSidecar := strings.CutSuffix(key, sidecar.Suffix)
		switch {
		case isSidecar && !s.known[stem+".parquet"]:
			err = errors.Join(err, s.lake.Store().Delete(ctx, key))
		case strings.HasSuffix(key, ".parquet") && !isLive[key]:
			oldestDead = min(oldestDead, path.Base(key))
			if !s.known[key] {
				err = errors.Join(err, s.removeOrphan(ctx, key, accounted))
			}
		}
	}
	for _, key := range marks {
		if path.Base(key) < oldestDead && lake.NameTime(key).Before(s.marksBefore) {
			err = errors.Join(err, s.lake.Store().Delete(ctx, key))
		}
	}
	return err
}

// saysNothingOfObject reports that a read failed through an outage or a cancellation, so nothing may be decided by it.
func saysNothingOfObject(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errs.KindOf(err) == errs.TryAgain)
}

func (s *sweeper) removeOrphan(ctx context.Context, key string, accounted datafile.Cover) error {
	redundant := false
	err := lake.ReadObject(ctx, s.lake.Store(), key, func(orphan *pages.File) error {
		footer, err := orphan.Footer()
		redundant = err == nil && accounted.Contains(footer.Description.Ranges)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil // it was discarded since the listing
	}
	if saysNothingOfObject(ctx, err) {
		return err
	}
	if redundant {
		s.result.OrphansDeleted++
		return s.lake.Store().Delete(ctx, key)
	}
	kept, err := s.lake.SetAside(ctx, key)
	if err == nil {
		s.result.OrphansSetAside = append(s.result.OrphansSetAside, kept)
	}
	return err
}
