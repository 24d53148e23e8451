package crash

import (
	"context"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/testkit/faultfs"
)

var faults = map[string]func(op faultfs.Op, isFirst bool) error{
	"one EIO": func(_ faultfs.Op, isFirst bool) error {
		if isFirst {
			return syscall.EIO
		}
		return nil
	},
	"lasting EIO": func(faultfs.Op, bool) error { return syscall.EIO },
	"full disk": func(op faultfs.Op, _ bool) error {
		if op.Kind == faultfs.Remove || op.Kind == faultfs.Truncate {
			return nil
		}
		return syscall.ENOSPC
	},
}

func TestEachFileOperationFailsInTurn(t *testing.T) {
	inBothModes(t, func(t *testing.T, ack writer.Ack) {
		operations, refusals := countOps(t, ack), 0
		for name, fault := range faults {
			for first := range operations {
				r := newRig(t, ack, nil)
				r.disk.SetHook(faultAt(first, new(int), fault))
				l, err := r.open()
				if err == nil {
					r.work(l)
				}
				for _, acknowledged := range r.ledger.acknowledged {
					if !acknowledged {
						refusals++
					}
				}
				var atFault outage
				r.disk.Locked(func() { atFault = r.cutPower("during the fault", faultfs.Nothing) })
				require.NoError(t, atFault.check(t, ack), "%s at operation %d", name, first)

				r.disk.SetHook(nil)
				if err != nil {
					l, err = r.open()
					require.NoError(t, err, "a start after %s at operation %d", name, first)
				}
				require.NoError(t, r.send(l, fileSized, 2), "ingest must resume after %s at operation %d", name, first)
				require.NoError(t, l.Writer.Flush(context.Background()), "%s at operation %d", name, first)
				require.NoError(t, checkLake(l, r.ledger), "%s at operation %d", name, first)
				require.NoError(t, l.Close())
				require.NoError(t, r.restartAndCheck(r.ledger), "%s at operation %d", name, first)
				r.cleanUp()
			}
		}
		require.Positive(t, refusals)
	})
}
