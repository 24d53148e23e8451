package crash

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/faultfs"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func inBothModes(t *testing.T, test func(*testing.T, writer.Ack)) {
	for _, ack := range []writer.Ack{writer.AckWAL, writer.AckCommit} {
		t.Run("ack="+string(ack), func(t *testing.T) {
			t.Parallel()
			test(t, ack)
		})
	}
}

// Requests of these sizes become a file and an inlined slice.
const fileSized, inlineSized = 30, 2

// ledger is what senders know.
type ledger struct {
	sent         map[string]int
	acknowledged map[string]bool
}

// check finds each acknowledged request once, and any other once or not at all.
func (l ledger) check(stored map[string]int) error {
	for name, size := range l.sent {
		if got := stored[name]; got != size && (got != 0 || l.acknowledged[name]) {
			return fmt.Errorf("request %s (acknowledged: %t) has %d rows of %d", name, l.acknowledged[name], got, size)
		}
	}
	for name := range stored {
		if l.sent[name] == 0 {
			return fmt.Errorf("request %s was never sent", name)
		}
	}
	return nil
}

// rig is a disk that can fail, and the ledger of what was sent to it.
type rig struct {
	t       *testing.T
	disk    *faultfs.FS
	options laketest.Options
	cleanUp func()
	// afterAnswer, if set, runs as a hook does whenever a sender has had its answer.
	afterAnswer func()

	mu     sync.Mutex
	ledger ledger
}

func newRig(t *testing.T, ack writer.Ack, image faultfs.Image) *rig {
	root := t.TempDir()
	require.NoError(t, image.WriteTo(root))
	disk, err := faultfs.New(root)
	require.NoError(t, err)
	name, registration, err := disk.RegisterSQLite()
	require.NoError(t, err)
	r := &rig{t: t, disk: disk, options: laketest.In(filepath.Join(disk.Root(), "data")), ledger: ledger{map[string]int{}, map[string]bool{}}}
	r.options.Lake.Files, r.options.Lake.SQLiteVFS, r.options.Settings.Ack = disk, name, ack
	if ack == writer.AckCommit {
		r.options.Settings.FlushInterval = time.Millisecond
	}
	r.cleanUp = func() { require.NoError(t, errors.Join(registration.Close(), os.RemoveAll(root))) }
	return r
}

func (r *rig) open() (*laketest.Lake, error) { return laketest.TryOpen(r.t, r.options) }

func (r *rig) snapshotLedger() ledger {
	r.mu.Lock()
	defer r.mu.Unlock()
	return ledger{maps.Clone(r.ledger.sent), maps.Clone(r.ledger.acknowledged)}
}

func (r *rig) send(l *laketest.Lake, size, day int) error {
	r.mu.Lock()
	name := fmt.Sprint("r", len(r.ledger.sent))
	r.ledger.sent[name] = size
	r.mu.Unlock()
	err := l.Write(telemetrytest.NamedLogs(name, size, telemetrytest.Epoch.AddDate(0, 0, day)))
	r.mu.Lock()
	r.ledger.acknowledged[name] = err == nil
	r.mu.Unlock()
	if r.afterAnswer != nil {
		r.disk.Locked(r.afterAnswer)
	}
	if _, retryable := errors.AsType[*writer.Refusal](err); err != nil && !retryable {
		r.t.Errorf("a fault of the disk must give a retryable refusal, not: %v", err)
	}
	return err
}

// work sends files and slices for two days, flushes twice, and leaves a request unflushed. It goes on whatever fails.
func (r *rig) work(l *laketest.Lake) {
	_ = r.send(l, fileSized, 0)
	_ = r.send(l, inlineSized, 1)
	_ = l.Writer.Flush(context.Background())
	_ = r.send(l, fileSized, 1)
	_ = l.Writer.Flush(context.Background())
	_ = r.send(l, inlineSized, 0)
}

// life is one run of Tarn, from start to stop.
func (r *rig) life() {
	if l, err := r.open(); err == nil {
		r.work(l)
		_ = l.Close()
	}
}

func checkLake(l *laketest.Lake, sent ledger) error {
	batch, err := l.ReadAt(schema.DefaultTenant, schema.Logs.Table, lake.Newest)
	if err != nil {
		return err
	}
	return sent.check(laketest.CountByService(batch))
}

// restartAndCheck starts Tarn on a healthy disk, with no operator.
func (r *rig) restartAndCheck(sent ledger) error {
	r.disk.SetHook(nil)
	l, err := r.open()
	if err != nil {
		return err
	}
	return errors.Join(checkLake(l, sent), l.Close())
}

// countOps is the number of file operations in a life with no fault.
func countOps(t *testing.T, ack writer.Ack) (n int) {
	r := newRig(t, ack, nil)
	defer r.cleanUp()
	r.disk.SetHook(faultAt(-1, &n, nil))
	r.life()
	require.Len(t, r.ledger.acknowledged, 4)
	return n
}

// faultAt is a hook that counts operations, and hands those from the first'th on to fault.
// A run of SQLite's writes counts once, since any of them fails the same transaction.
func faultAt(first int, count *int, fault func(op faultfs.Op, isFirst bool) error) func(faultfs.Op) error {
	var previous faultfs.Op
	return func(op faultfs.Op) error {
		isNew := op != previous || op.Site != faultfs.SQLiteSite
		previous = op
		if isNew {
			*count++
		}
		if first < 0 || *count <= first {
			return nil
		}
		return fault(op, isNew && *count == first+1)
	}
}
