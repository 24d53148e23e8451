package writer_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/db/sqlite"
	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/testkit/faultfs"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/metertest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// identified is named, at a time fine enough to give it an identity.
func identified(name string, count int) otlpdata.Request {
	return telemetrytest.NamedLogs(name, count, telemetrytest.Epoch.Add(time.Microsecond))
}

func TestRepeatsThatArriveTogetherAreStoredOnce(t *testing.T) {
	t.Parallel()
	for _, ack := range []writer.Ack{writer.AckWAL, writer.AckCommit} {
		options, registry := laketest.In(t.TempDir()), meter.NewRegistry(nil)
		options.Settings.Ack, options.Settings.FlushInterval, options.Ingest.Metrics = ack, time.Millisecond, registry
		l, want := laketest.Open(t, options), map[string]int{}
		var senders sync.WaitGroup
		for range 5 {
			senders.Go(func() {
				for i := range 20 {
					assert.NoError(t, l.Write(identified(fmt.Sprint(i), 3)))
				}
			})
		}
		for i := range 20 {
			want[fmt.Sprint(i)] = 3
		}
		senders.Wait()
		l.Add()
		require.Equal(t, want, storedLogs(l))
		require.Equal(t, []string{`tarn_ingest_repeated_requests_total{table="logs"} 80`}, metertest.Lines(registry, "tarn_ingest_repeated_requests_total"))
		require.Equal(t, []string{`tarn_ingest_rows_total{table="logs"} 60`}, metertest.Lines(registry, "tarn_ingest_rows_total"))
	}
}

func TestARepeatWaitsForTheFirstAndTakesItsPlaceIfItFails(t *testing.T) {
	t.Parallel()
	for _, failure := range []error{nil, syscall.EIO} {
		disk, err := faultfs.New(t.TempDir())
		require.NoError(t, err)
		options := laketest.In(disk.Root())
		options.Lake.Files = disk
		l := laketest.Open(t, options)
		syncing, resume := make(chan struct{}), make(chan struct{})
		var held atomic.Bool
		disk.SetHook(func(op faultfs.Op) error {
			if op.Kind != faultfs.Sync || !strings.HasSuffix(op.Path, ".wal") || held.Swap(true) {
				return nil
			}
			close(syncing)
			<-resume
			return failure
		})
		first, repeat := make(chan error, 1), make(chan error, 1)
		go func() { first <- l.Write(identified("a", 3)) }()
		<-syncing
		go func() { repeat <- l.Write(identified("a", 3)) }()
		time.Sleep(50 * time.Millisecond)
		assert.Empty(t, repeat, "nothing is durable yet")
		close(resume)
		require.ErrorIs(t, <-first, failure)
		require.NoError(t, <-repeat)
		l.Add()
		require.Equal(t, map[string]int{"a": 3}, storedLogs(l))
	}
}

func TestARepeatOfALogThatCannotBeReplayedYetIsStoredOnce(t *testing.T) {
	t.Parallel()
	killed := laketest.New(t)
	require.NoError(t, killed.Write(identified("a", 300)))
	directory := t.TempDir()
	require.NoError(t, os.CopyFS(directory, os.DirFS(string(killed.Directory()))))
	disk, err := faultfs.New(directory)
	require.NoError(t, err)
	disk.SetHook(func(op faultfs.Op) error {
		if strings.Contains(op.Path, "parquet/main") {
			return syscall.ENOSPC
		}
		return nil
	})
	options := laketest.In(disk.Root())
	options.Lake.Files = disk
	l := laketest.Open(t, options)
	require.NoError(t, l.Write(identified("a", 300)))
	require.Empty(t, storedLogs(l))
	disk.SetHook(nil)
	l.Add()
	require.Equal(t, map[string]int{"a": 300}, storedLogs(l))
}

func TestNoQuotaChargesOrRefusesARepeat(t *testing.T) {
	t.Parallel()
	l, limiter := laketest.New(t), &quota.Limiter{Default: quota.Limits{RowsPerSecond: 1}}
	send := func(name string) error {
		return l.Writer.Write(limiter.Issue(t.Context(), "main"), "main", telemetrytest.Convert(identified(name, 1000)))
	}
	require.NoError(t, send("a"))
	require.NoError(t, send("a"))
	l.Add()
	require.NoError(t, send("a"))
	for range 2 {
		require.InDelta(t, 900, errs.RetryAfter(send("b")).Seconds(), 100, "one request is charged, and one that was refused is no repeat")
	}
}

func TestIdentitiesLeaveTheCatalogAndMemoryAfterTheWindow(t *testing.T) {
	t.Parallel()
	options := laketest.In(t.TempDir())
	l := laketest.Open(t, options)
	old := l.Add(identified("old", 1), identified("other", 1))
	l.Add(identified("recent", 1))
	require.NoError(t, l.Close())

	db, reader, err := sqlite.Open(t.Context(), lake.Directory(options.Lake.Directory).Catalog(), "")
	require.NoError(t, err)
	_, err = db.Exec("DROP TRIGGER IF EXISTS tarn_guard_tarn_identity_update")
	require.NoError(t, err)
	_, err = db.Exec("UPDATE tarn_identity SET committed = committed - 60 * CASE WHEN snapshot_id = $1 THEN 41 ELSE 25 END", old)
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	require.NoError(t, db.Close())

	l = laketest.Open(t, options)
	l.Add(identified("old", 1), identified("recent", 1))
	require.Equal(t, map[string]int{"old": 2, "other": 1, "recent": 1}, storedLogs(l))
	var sizes []int
	require.NoError(t, l.EachIdentityPack(t.Context(), 0, func(pack catalog.IdentityPack) { sizes = append(sizes, len(pack.Identities)) }))
	require.Equal(t, []int{1, 1}, sizes, "the pack of two is gone")
}
