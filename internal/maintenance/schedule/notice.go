package schedule

import (
	"context"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

const (
	// maxNotice is how long new settings wait before they remove anything, unless the cycle comes more often.
	maxNotice = 15 * time.Minute
	// At the free-disk floor telemetry is refused until they do, so the wait is this many times shorter.
	floorNoticeDivisor = 30
)

// Notice is the wait of settings that would remove what the lake's last would keep, in which an operator can undo a mistake.
type Notice struct {
	Until time.Time `json:"until"`
	// Kept is in force until then, and is what the next start inherits if this one ends first.
	Kept
}

func (s Settings) waitsUntil() *time.Time {
	if s.Notice == nil {
		return nil
	}
	return &s.Notice.Until
}

// change is from what is in force to what waits. With nothing waiting, they are the same.
func (s Settings) change() retention.Change {
	return retention.Change{From: s.meanwhile().Retention, To: s.Retention}
}

// meanwhile is Kept without what still waits.
func (s Settings) meanwhile() Kept {
	if s.Notice != nil {
		return s.Notice.Kept
	}
	return s.Kept
}

// giveNotice logs what going from one Kept to another would remove. It returns nil if that is nothing.
// Unless tables is complete, stricter retention always waits.
func (r *Runner) giveNotice(ctx context.Context, from, to Kept, tables []catalog.Parts, complete bool) (*Notice, error) {
	wait := min(maxNotice, r.settings.CycleInterval)
	if !r.lake.IsRemote() && r.checkFloor() != nil {
		wait /= floorNoticeDivisor
	}
	now := time.Now()
	notice := &Notice{Until: now.Add(wait).UTC(), Kept: from}
	keptBefore, err := r.lake.SnapshotAt(ctx, now.Add(-from.KeepSnapshots))
	if err != nil {
		return nil, err
	}
	keptAfter, err := r.lake.SnapshotAt(ctx, now.Add(-to.KeepSnapshots))
	if err != nil {
		return nil, err
	}

	agreed, added := retention.Change{From: from.Retention, To: to.Retention}.Plan(tables, notice.Until)
	r.logRemovals(zap.InfoLevel, "Rows are due, and retention will remove them.", agreed)
	r.logRemovals(zap.WarnLevel, "The new retention will remove rows that the lake would have kept.", added)
	if len(added) == 0 {
		_, tooOld := retention.Change{From: withoutGrace(from.Retention), To: withoutGrace(to.Retention)}.Plan(tables, now)
		r.logRemovals(zap.WarnLevel, "Rows that arrived recently are past the new max_age, and will go when their grace ends.", tooOld)
	}
	if keptAfter > keptBefore {
		r.logger.Warn("The new snapshots.keep will expire snapshots that the lake would have kept.",
			zap.Int64("snapshots", keptAfter-keptBefore), zap.Stringer("was", from.KeepSnapshots))
	}
	mayRemoveUnseen := !complete && to.Retention.IsStricterThan(from.Retention)
	if len(added) == 0 && keptAfter <= keptBefore && !mayRemoveUnseen {
		return nil, nil
	}
	r.logger.Warn("The new settings wait, and have removed nothing yet. If they are a mistake, correct them and reload, or stop Tarn. "+
		"To apply them now, run `tarn maintain`.", zap.Time("until", notice.Until), zap.Stringer("meanwhile", from.Retention))
	return notice, nil
}

func withoutGrace(p retention.Policy) retention.Policy {
	p.Grace = 0
	p.GraceFollowsAge = false
	return p
}

// endNotice brings waiting settings into force, if there are any.
func (r *Runner) endNotice(ctx context.Context) {
	r.resolved.mu.Lock()
	settings := *r.inForce()
	wasWaiting := settings.Notice != nil
	settings.Notice = nil
	r.resolved.current.Store(&settings)
	r.resolved.mu.Unlock()
	if wasWaiting {
		r.logger.Info("The new settings are in force.", zap.Stringer("retention", settings.Retention))
		_ = r.storeSettings(ctx) // as in asMaintainer
	}
}

// applyAfterNotice removes what a notice announced, once its time has come.
func (r *Runner) applyAfterNotice(ctx context.Context) error {
	notice := r.inForce().Notice
	if notice == nil || time.Now().Before(notice.Until) {
		return nil
	}
	r.endNotice(ctx)
	return r.retain(ctx, &Result{})
}

func (r *Runner) logRemovals(level zapcore.Level, message string, removals []retention.Removal) {
	for _, removal := range removals {
		r.logger.Log(level, message, zap.String("tenant", removal.Tenant), zap.String("table", removal.Table), zap.Int64("rows", removal.Rows),
			zap.Int64("bytes", removal.Bytes), zap.Stringer("size", bytesize.Size(removal.Bytes)), zap.Time("from", removal.From), zap.Time("to", removal.To))
	}
}
