package writer

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/wal"
)

// loadLeftovers makes pending every logged request that no snapshot holds.
func (w *Writer) loadLeftovers(ctx context.Context, salvage bool) (err error) {
	if w.lastIngestID, err = w.lake.LastIngestID(ctx); err != nil {
		return err
	}
	if w.flusher.leftovers, err = wal.Leftovers(w.lake.Directory().WAL()); err != nil {
		return err
	}
	var damages []wal.Damage
	for _, leftover := range w.flusher.leftovers {
		committed, err := w.lake.CommittedSequence(ctx, leftover.Writer)
		if err != nil {
			return err
		}
		contents, err := leftover.Read(committed)
		if err != nil {
			return err
		}
		damages = append(damages, contents.Damage...)
		for _, record := range contents.Records {
			r, err := parseRequest(record.Payload)
			if err != nil {
				return fmt.Errorf("request %d in the write-ahead log of writer %s cannot be read: %w", record.Sequence, leftover.Writer, err)
			}
			r.writer = leftover.Writer
			r.sequence = record.Sequence
			w.lastIngestID = max(w.lastIngestID, r.lastIngestID())
			w.mu.Lock() // the MeterProvider may read the backlog already
			w.buffered += r.size()
			w.addPendingLocked(r)
			w.mu.Unlock()
		}
		if len(damages) > 0 && !salvage {
			continue // only to report all that is lost
		}
		w.logger.Info("Replaying the write-ahead log.", zap.String("writer", leftover.Writer),
			zap.Int("requests", len(contents.Records)), zap.Int("torn_bytes_cut", contents.TornBytes))
	}
	if len(damages) > 0 && !salvage {
		return refuseDamaged(damages)
	}
	for _, damage := range damages {
		if err := w.setAside(damage); err != nil {
			return err
		}
	}
	return nil
}

// refuseDamaged names every loss, since salvage_wal accepts them all.
func refuseDamaged(damages []wal.Damage) error {
	losses := make([]string, len(damages))
	for i, damage := range damages {
		losses[i] = damage.Error()
	}
	return errs.Damaged.Errorf("%s. Restore the file, or accept the loss and replay the rest by starting once with "+
		"--set extensions.lake.salvage_wal=true", strings.Join(losses, "; "))
}

// setAside logs a loss that the operator has accepted, and keeps a copy of the damaged segment.
func (w *Writer) setAside(damage wal.Damage) error {
	const lost = "Acknowledged requests are lost."
	if damage.IsMissing {
		w.logger.Error(lost, zap.Error(damage))
		return nil
	}
	content, err := os.ReadFile(damage.Path)
	if err != nil {
		return err
	}
	kept := filepath.Join(w.lake.Directory().Quarantine(), filepath.Base(damage.Path))
	if err := vfs.WriteFile(w.lake.FS(), kept, content); err != nil {
		return err
	}
	w.logger.Error(lost, zap.Error(damage), zap.String("copy", kept))
	return nil
}

// retire removes an earlier writer's log. The catalog write comes first for its sync:
// that writer may have died between making its last commit visible and making it durable.
func (w *Writer) retire(ctx context.Context, leftover *wal.Leftover) error {
	err := w.lake.Update(ctx, lake.Flush, func(tx *catalog.Tx) error {
		tx.RetireWriter(leftover.Writer)
		return nil
	})
	if err != nil {
		return err
	}
	if err := w.lake.CloseLog(ctx, leftover.Writer); err != nil {
		return err
	}
	return leftover.Remove(w.lake.FS())
}
