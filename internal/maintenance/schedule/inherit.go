package schedule

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// newLakeAge is how long the writers of a new lake may have run before its first maintainer.
const newLakeAge = time.Hour

// resolved is a Runner's settings, completed with what the lake last had.
//
// Only the holder of the lease resolves them, before it does anything else, and again whenever another node has
// stored its own. So a node that takes over inherits what is in force then, and not what was when it started.
type resolved struct {
	// current is nil until the first resolution.
	current atomic.Pointer[Settings]
	// mu is held to change current, and guards inCatalog, the stored text as this node last read or wrote it.
	mu        sync.Mutex
	inCatalog string
}

// asMaintainer runs work under the lease. Within it, inForce can be called.
func (r *Runner) asMaintainer(ctx context.Context, work func(context.Context) error) error {
	return r.lease.Do(ctx, func(ctx context.Context) error {
		if err := r.resolve(ctx); err != nil {
			return err
		}
		_ = r.storeSettings(ctx) // a full disk must not stop the retention that frees it; the health task reports the failure
		return work(ctx)
	})
}

func (r *Runner) inForce() *Settings { return r.resolved.current.Load() }

// lakeSettings are those of the lake's maintainer, which may be another node.
func (r *Runner) lakeSettings(ctx context.Context) (Settings, error) {
	own := r.inForce()
	if own != nil && r.lease.IsHeld() {
		return *own, nil
	}
	return StoredSettings(ctx, r.lake)
}

func (r *Runner) resolve(ctx context.Context) error {
	r.resolved.mu.Lock()
	defer r.resolved.mu.Unlock()
	hasResolved := r.inForce() != nil
	if r.settings.Chosen == nil || hasResolved && !r.lake.IsShared() {
		return nil
	}
	text, err := r.lake.Metadata(ctx, catalog.MaintenanceKey)
	if err != nil || hasResolved && text == r.resolved.inCatalog {
		return err
	}
	settings, err := r.inherit(ctx, text)
	if err != nil {
		return err
	}
	r.resolved.inCatalog = text
	r.resolved.current.Store(&settings)
	return nil
}

func (r *Runner) storeSettings(ctx context.Context) error {
	if r.settings.Chosen == nil {
		return nil
	}
	return r.storeIfChanged(ctx)
}

func (r *Runner) storeIfChanged(ctx context.Context) error {
	r.resolved.mu.Lock()
	defer r.resolved.mu.Unlock()
	text := encodeSettings(*r.inForce())
	if text == r.resolved.inCatalog {
		return nil
	}
	if err := setMetadata(ctx, r.lake, "health", catalog.MaintenanceKey, text); err != nil {
		return err
	}
	r.resolved.inCatalog = text
	return nil
}

// inherit applies the configuration's choices to the stored settings, and logs the outcome.
func (r *Runner) inherit(ctx context.Context, storedText string) (Settings, error) {
	tables, listErr := r.lake.AllParts(ctx, catalog.AllTime.To)
	if listErr != nil && (errs.KindOf(listErr).MayPass() || ctx.Err() != nil) {
		return Settings{}, listErr
	}
	previous, known := decodeSettings(storedText)
	last := previous
	last.Kept = last.meanwhile() // what was still waiting may have been a mistake
	chosen := r.settings.Chosen
	if !known && listErr == nil {
		isNew, err := r.isNew(ctx, tables)
		if err != nil {
			return Settings{}, err
		}
		if isNew {
			known = true
			last.Kept = chosen.apply(DefaultSettings.Kept)
		}
	}
	if !known && chosen.Retention.MaxAge == nil {
		r.logger.Warn("This lake has data but no record of its retention, so rows are kept for ever. Set retention.max_age.")
	}

	settings := r.settings
	settings.Kept = chosen.apply(last.Kept)
	r.logger.Info("Retention is what the configuration sets, and otherwise what the lake last had.",
		zap.Stringer("retention", settings.Retention), zap.Stringer("snapshots.keep", settings.KeepSnapshots))
	meanwhile := r.limitSizeAtOnce(chosen.applyHarmless(last.Kept), settings.Retention.MaxBytes, tables)
	until := time.Now().Add(r.noticeLength()).UTC()
	if previous.Notice != nil && previous.equal(settings.Kept) && previous.Notice.Until.Before(until) {
		until = previous.Notice.Until // or a Tarn that runs in short spells would never apply them
	}
	var err error
	settings.Notice, err = r.giveNotice(ctx, &Notice{Until: until, Kept: meanwhile}, settings.Kept, tables, listErr == nil)
	return settings, err
}

// isNew reports that the lake is empty, or has only fresh rows that were flushed under this catalog.
// One whose catalog was rebuilt has no history of those flushes.
func (r *Runner) isNew(ctx context.Context, tables []catalog.Parts) (bool, error) {
	fresh := time.Now().Add(-newLakeAge).UnixMicro()
	var unexplained int64
	for _, table := range tables {
		for _, extent := range table.Extents() {
			if min(extent.MinTime, extent.FirstArrival) < fresh {
				return false, nil
			}
		}
		rowCount, _ := table.Totals()
		unexplained += rowCount
	}
	flushes, err := r.lake.Activity(ctx)
	for _, hour := range flushes {
		unexplained -= hour.Rows
	}
	return unexplained <= 0, err
}

// Choices are the parts of Kept that a configuration sets.
type Choices struct {
	Retention     retention.Choices
	KeepSnapshots *time.Duration
}

func (c *Choices) apply(last Kept) Kept {
	last.Retention = c.Retention.Apply(last.Retention)
	if c.KeepSnapshots != nil {
		last.KeepSnapshots = *c.KeepSnapshots
	}
	return last
}

// CheckStored refuses choices with which a start would keep something else than the stored settings do.
func (c *Choices) CheckStored(ctx context.Context, l MetadataReader) error {
	last, err := StoredSettings(ctx, l)
	if err != nil {
		return err
	}
	wanted := c.apply(last.meanwhile())
	if wanted.equal(last.Kept) {
		return nil
	}
	return errs.Conflict.Errorf("the configuration gives %s, but the lake was last served with %s; start Tarn with the configuration first",
		wanted.describe(), last.describe())
}

// applyHarmless makes only the choices that remove nothing sooner.
func (c *Choices) applyHarmless(last Kept) Kept {
	return Kept{c.Retention.ApplyHarmless(last.Retention), max(last.KeepSnapshots, c.apply(last).KeepSnapshots)}
}
