package lake

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Newest asks Pin for the newest snapshot.
const Newest int64 = -1

// Snapshot is a pinned snapshot: nothing that it holds is removed until it is released.
type Snapshot struct {
	ID      int64
	lake    *Lake
	release sync.Once
}

// pins counts this process's readers of each snapshot.
type pins struct {
	// choosing is shared by readers from finding a snapshot until they have counted it, and
	// clean-up takes it whole. So no snapshot expires between being found and being pinned.
	choosing sync.RWMutex
	// mu guards counts.
	mu     sync.Mutex
	counts map[int64]int
}

func (p *pins) add(id int64, n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.counts == nil {
		p.counts = map[int64]int{}
	}
	p.counts[id] += n
	if p.counts[id] == 0 {
		delete(p.counts, id)
	}
}

// Pin holds a snapshot, or the Newest.
func (l *Lake) Pin(ctx context.Context, id int64) (*Snapshot, error) {
	s, err := l.addPin(ctx, id)
	if err != nil || id == Newest {
		return s, err
	}
	err = l.readBackTo(ctx, id)
	if err == nil {
		err = l.checkExists(ctx, id)
	}
	if err != nil {
		s.Release()
		return nil, err
	}
	return s, nil
}

func (l *Lake) addPin(ctx context.Context, id int64) (s *Snapshot, err error) {
	l.pins.choosing.RLock()
	defer l.pins.choosing.RUnlock()
	if id == Newest {
		if _, id, err = l.catalog.SnapshotRange(ctx); err != nil {
			return nil, err
		}
	}
	l.pins.add(id, 1)
	return &Snapshot{ID: id, lake: l}, nil
}

func (l *Lake) checkExists(ctx context.Context, id int64) error {
	kept, err := l.catalog.HasSnapshot(ctx, id)
	if kept || err != nil {
		return err
	}
	oldest, newest, err := l.catalog.SnapshotRange(ctx)
	if err != nil {
		return err
	}
	return errs.BadInput.Errorf("snapshot %d does not exist or has expired; the lake keeps snapshots %d to %d", id, oldest, newest)
}

// Confirm fails if what was just read of the catalog may be incomplete, because this node was evicted and its pins with it.
func (s *Snapshot) Confirm(ctx context.Context) error {
	if s.lake.node == nil {
		return nil
	}
	kept, err := s.lake.catalog.HasSnapshot(ctx, s.ID)
	if kept || err != nil {
		return err
	}
	return errs.TryAgain.Errorf("snapshot %d expired while this node was silent for longer than its lease; try again", s.ID)
}

// Hold keeps a snapshot and its files until a time, through restarts, for a reader outside Tarn.
func (l *Lake) Hold(ctx context.Context, id int64, until time.Time) error {
	var held bool
	err := l.Update(ctx, "hold", func(tx *catalog.Tx) error {
		held = tx.Hold(id, until)
		return nil
	})
	if err != nil || held {
		return err
	}
	return l.checkExists(ctx, id)
}

// WithPinned runs work with the pinned snapshots, while no other can be pinned.
func (l *Lake) WithPinned(work func(pinned []int64) error) error {
	l.pins.choosing.Lock()
	defer l.pins.choosing.Unlock()
	l.pins.mu.Lock()
	pinned := make([]int64, 0, len(l.pins.counts))
	for id := range l.pins.counts {
		pinned = append(pinned, id)
	}
	l.pins.mu.Unlock()
	return work(pinned)
}

// Release drops the pin. It may be called again.
func (s *Snapshot) Release() { s.release.Do(func() { s.lake.pins.add(s.ID, -1) }) }

// Table finds a table that is safe to read. A tenant that has stored nothing has none.
func (s *Snapshot) Table(ctx context.Context, tenant string, table *schema.Table) (catalog.Table, bool, error) {
	found, exists, err := s.lake.catalog.Table(ctx, tenant, table)
	if exists {
		err = s.lake.catalog.CheckUnchanged(ctx, found)
	}
	return found, exists && err == nil, err
}

// Files lists the files that may hold rows in the range, and counts the others.
func (s *Snapshot) Files(ctx context.Context, table catalog.Table, within catalog.TimeRange) (files []catalog.File, skipped int, err error) {
	files, skipped, err = s.lake.catalog.DataFiles(ctx, table, s.ID, within)
	return files, skipped, cmp.Or(s.Confirm(ctx), err)
}

// Slices lists the inlined slices.
func (s *Snapshot) Slices(ctx context.Context, table catalog.Table) ([]catalog.Slice, error) {
	slices, err := s.lake.catalog.Slices(ctx, table, s.ID)
	return slices, cmp.Or(err, s.Confirm(ctx))
}

// AllParts is the catalog's, at this snapshot.
func (s *Snapshot) AllParts(ctx context.Context) ([]catalog.Parts, error) {
	all, err := s.lake.catalog.AllParts(ctx, s.ID)
	if lapsed := s.Confirm(ctx); lapsed != nil {
		return nil, lapsed
	}
	return all, err
}
