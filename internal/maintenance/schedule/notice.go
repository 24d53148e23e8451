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

// noticeLength is the longest that settings wait from now.
func (r *Runner) noticeLength() time.Duration {
	wait := min(maxNotice, r.settings.CycleInterval)
	if !r.lake.IsRemote() && r.checkFloor() != nil {
		wait /= floorNoticeDivisor
	}
	return wait
}

// limitSizeAtOnce gives kept a max_bytes, and logs what that removes. It guards the disk, so it never waits.
func (r *Runner) limitSizeAtOnce(kept Kept, maxBytes int64, tables []catalog.Parts) Kept {
	before := kept.Retention
	kept.Retention.MaxBytes = maxBytes
	_, added := retention.Change{From: before, To: kept.Retention}.Plan(tables, time.Now())
	r.logRemovals(zap.WarnLevel, "The new max_bytes applies at once, and removes up to this much.", added)
	return kept
}

// giveNotice logs what going from a notice's Kept to another would remove. It returns the notice, or nil if that is nothing.
// Unless tables is complete, stricter retention always waits.
func (r *Runner) giveNotice(ctx context.Context, notice *Notice, to Kept, tables []catalog.Parts, complete bool) (*Notice, error) {
	now := time.Now()
	from := notice.Kept
	keptBefore, err := r.lake.SnapshotAt(ctx, now.Add(-from.KeepSnapshots))
	if err != nil {
		return nil, err
	}
	keptAfter, err := r.lake.SnapshotAt(ctx, now.Add(-to.KeepSnapshots))
	if err != nil {
		return nil, err
	}

	applied := now.Add(max(0, notice.Until.Sub(now)))
	agreed, added := retention.Change{From: from.Retention, To: to.Retention}.Plan(tables, applied)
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

// endNotice brings waiting settings into force, and describes them. If there are none, it returns nothing.
func (r *Runner) endNotice(ctx context.Context) string {
	if !r.replaceNotice(ctx, nil) {
		return ""
	}
	r.logger.Info("The new settings are in force.", zap.Stringer("retention", r.inForce().Retention))
	return r.inForce().describe()
}

// replaceNotice reports whether there was one. If not, it changes nothing.
func (r *Runner) replaceNotice(ctx context.Context, notice *Notice) bool {
	r.resolved.mu.Lock()
	settings := *r.inForce()
	wasWaiting := settings.Notice != nil
	if wasWaiting {
		settings.Notice = notice
		r.resolved.current.Store(&settings)
	}
	r.resolved.mu.Unlock()
	if wasWaiting {
		_ = r.storeIfChanged(ctx) // as in asMaintainer
	}
	return wasWaiting
}

// applyAfterNotice removes what a notice announced, once its time has come. A disk that fills meanwhile brings that forward.
func (r *Runner) applyAfterNotice(ctx context.Context) error {
	notice := r.inForce().Notice
	if notice == nil {
		return nil
	}
	latest := time.Now().Add(r.noticeLength()).UTC()
	if latest.Before(notice.Until) {
		r.logger.Warn("The disk is at its floor, so the new settings wait less.", zap.Time("until", latest))
		r.replaceNotice(ctx, &Notice{Until: latest, Kept: notice.Kept})
	}
	if time.Now().Before(notice.Until) {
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
