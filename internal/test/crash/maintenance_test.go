package crash

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/ops/repair"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/testkit/faultfs"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// untidyLake has files and slices to merge, and a request for retention to remove, which is stored once or not at all.
func untidyLake(t *testing.T) (*rig, *laketest.Maintained) {
	r := newRig(t, writer.AckWAL, nil)
	l, err := r.open()
	require.NoError(t, err)
	r.work(l)
	require.NoError(t, r.send(l, fileSized, -9))
	r.ledger.acknowledged["r4"] = false
	require.NoError(t, l.Writer.Flush(t.Context()))
	settings := laketest.KeepEverything()
	settings.Retention.MaxAge, settings.KeepSnapshots = time.Since(telemetrytest.Epoch.AddDate(0, 0, -5)), 0
	return r, laketest.Maintain(l, settings)
}

func TestPowerLossDuringACycle(t *testing.T) {
	t.Parallel()
	r, l := untidyLake(t)
	var outages []outage
	r.disk.SetHook(func(op faultfs.Op) error {
		if op.IsSync() || op.Kind == faultfs.Remove {
			for _, survives := range []faultfs.Survival{faultfs.Nothing, faultfs.Removals, faultfs.Random(uint64(len(outages)))} {
				outages = append(outages, r.cutPower(fmt.Sprint("before ", op), survives))
			}
		}
		return nil
	})
	done := l.Run(schedule.Cycle)
	require.Positive(t, min(done.Merged.FilesIn, done.Merged.SlicesIn, done.Removed.FilesDropped, done.Removed.FilesDeleted))
	require.NoError(t, l.Close())
	r.cleanUp()
	for _, o := range outages {
		require.NoError(t, o.check(t, writer.AckWAL))
		require.NoError(t, o.checkWithoutCatalog(t), o.when)
	}
}

// checkWithoutCatalog loses the catalog too. Every request here is still in the log, so none may be lost or repeated.
func (o outage) checkWithoutCatalog(t *testing.T) error {
	root := t.TempDir()
	defer os.RemoveAll(root)
	directory := lake.Directory(root + "/data")
	require.NoError(t, errors.Join(o.image.WriteTo(root), os.RemoveAll(directory.Catalog()), os.RemoveAll(directory.Catalog()+"-wal")))
	bare, err := lake.Open(t.Context(), lake.Options{Directory: string(directory), WithoutCatalog: true})
	require.NoError(t, err)
	_, err = repair.RebuildCatalog(t.Context(), bare, repair.RebuildOptions{})
	require.NoError(t, errors.Join(err, bare.Close()))
	l := laketest.Open(t, laketest.In(string(directory)))
	return errors.Join(checkLake(l, o.ledger), l.Close())
}

func TestEachFileOperationOfACycleFailsInTurn(t *testing.T) {
	t.Parallel()
	for first, reached := 0, true; reached; first++ {
		r, l := untidyLake(t)
		reached = false
		r.disk.SetHook(faultAt(first, new(int), func(_ faultfs.Op, isFirst bool) error {
			reached = true
			if isFirst || first%2 == 0 {
				return syscall.EIO
			}
			return nil
		}))
		_, _ = l.Runner.Run(context.Background(), schedule.Cycle)
		r.disk.SetHook(nil)
		require.True(t, reached || first > 30, "a cycle has many operations")
		require.NoError(t, checkLake(l.Lake, r.ledger), "operation %d", first)
		require.Empty(t, l.Run(schedule.Cycle).Removed.OrphansSetAside, "operation %d", first)
		require.NoError(t, checkLake(l.Lake, r.ledger), "operation %d", first)
		require.Len(t, laketest.OnDisk(t, l.Directory().Parquet(), ".parquet"), 2, "the next cycle finishes the work of operation %d", first)
		require.NoError(t, l.Close())
		r.cleanUp()
	}
}
