package writer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/faultfs"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/metertest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func named(name string, count int) otlpdata.Request {
	return telemetrytest.NamedLogs(name, count, telemetrytest.Epoch)
}

func storedLogs(l *laketest.Lake) map[string]int {
	return laketest.CountByService(l.Read(schema.Logs.Table))
}

func TestGeneratedTelemetryComesBackFromFilesAndInlinedRows(t *testing.T) {
	t.Parallel()
	l, g := laketest.New(t), telemetrytest.NewGenerator(1)
	sent := map[otlpdata.Signal][]otlpdata.Request{}
	for round := range 10 {
		var requests []otlpdata.Request
		for _, signal := range telemetrytest.Signals {
			request := g.Request(signal, []int{10, 150}[round%2])
			requests, sent[signal] = append(requests, request), append(sent[signal], request)
		}
		before := l.Newest()
		require.Equal(t, before+1, l.Add(requests...), "a flush is one snapshot over all tables")
	}
	for signal, requests := range sent {
		table := telemetrytest.TableOf(signal)
		telemetrytest.RequireEqual(t, telemetrytest.RecordsOf(t, requests...), telemetrytest.RecordsIn(t, l.Read(table)))
		files, slices := l.Live(table)
		require.Len(t, files, 15, "one for each large flush and day")
		require.NotEmpty(t, slices)
	}
	require.NoError(t, l.Close())
	laketest.Check(t, string(l.Directory()))
}

func TestFlushComesByIntervalOrBySize(t *testing.T) {
	t.Parallel()
	for _, change := range []func(*writer.Settings){
		func(s *writer.Settings) { s.FlushInterval = 5 * time.Millisecond },
		func(s *writer.Settings) { s.FlushRows = 3 },
	} {
		options := laketest.In(t.TempDir())
		change(&options.Settings)
		l := laketest.Open(t, options)
		require.NoError(t, l.Write(named("a", 3)))
		require.Eventually(t, func() bool { return l.Writer.Backlog() == 0 }, time.Minute, time.Millisecond)
		require.Equal(t, map[string]int{"a": 3}, storedLogs(l))
	}
}

func TestConcurrentSendersAreStoredOnceWithUniqueIngestIDs(t *testing.T) {
	t.Parallel()
	for _, ack := range []writer.Ack{writer.AckWAL, writer.AckCommit} {
		options, want := laketest.In(t.TempDir()), map[string]int{}
		options.Settings.Ack, options.Settings.FlushInterval = ack, time.Millisecond
		for life := range 2 {
			l := laketest.Open(t, options)
			var senders sync.WaitGroup
			for sender := range 8 {
				name := fmt.Sprint(life, "-", sender)
				want[name] = 70
				senders.Go(func() {
					for range 10 {
						assert.NoError(t, l.Write(named(name, 7)))
					}
				})
			}
			senders.Wait()
			if ack == writer.AckCommit {
				require.Equal(t, want, storedLogs(l), "a sender can read its own writes")
			}
			require.NoError(t, l.Close())
			segments, err := os.ReadDir(l.Directory().WAL())
			require.NoError(t, err)
			require.Empty(t, segments, "a clean stop drains the log")
		}
		batch, ids := laketest.Open(t, options).Read(schema.Logs.Table), map[int64]bool{}
		require.Equal(t, want, laketest.CountByService(batch))
		for index := range int32(batch.Len) {
			ids[rows.Row{Batch: batch, Index: index}.Word(schema.Logs.IngestID)] = true
		}
		require.Len(t, ids, batch.Len)
	}
}

func TestTenantsAreKeptApart(t *testing.T) {
	t.Parallel()
	l := laketest.New(t)
	require.NoError(t, l.Write(named("ours", 30)))
	l.AddTo("team", named("theirs", 30))
	theirs, err := l.ReadAt("team", schema.Logs.Table, lake.Newest)
	require.NoError(t, err)
	require.Equal(t, map[string]int{"theirs": 30}, laketest.CountByService(theirs))
	require.Equal(t, map[string]int{"ours": 30}, storedLogs(l))
	require.ErrorContains(t, l.Writer.Write(t.Context(), "../x", telemetrytest.Convert(named("a", 1))), "tenant name")
	require.NoError(t, l.Close())
	laketest.Check(t, string(l.Directory()))
}

func TestLargeFlushIsSplitIntoFilesThatCoverItsRequests(t *testing.T) {
	t.Parallel()
	l := laketest.New(t)
	l.Add(named("a", 250_000), named("b", 30), named("c", 30))
	files, _ := l.Live(schema.Logs.Table)
	require.Len(t, files, 2)
	first, second := files[0].Ranges[0], files[1].Ranges[0]
	require.Equal(t, []uint64{1, 1, 2, 3}, []uint64{first.First, first.Last, second.First, second.Last})
}

func TestBufferIsBoundedWhileFlushesFail(t *testing.T) {
	t.Parallel()
	disk, err := faultfs.New(t.TempDir())
	require.NoError(t, err)
	options := laketest.In(disk.Root())
	options.Lake.Files, options.Settings.MaxBufferBytes = disk, 64<<10
	l := laketest.Open(t, options)
	require.Equal(t, errs.TooLarge, errs.KindOf(l.Write(named("huge", 10_000))))

	disk.SetHook(func(op faultfs.Op) error {
		if strings.Contains(op.Path, "staging") {
			return syscall.ENOSPC
		}
		return nil
	})
	accepted := 0
	for ; l.Write(named("a", 100)) == nil; accepted += 100 {
		require.LessOrEqual(t, l.Writer.Backlog(), options.Settings.MaxBufferBytes)
	}
	require.ErrorIs(t, l.Writer.Flush(t.Context()), syscall.ENOSPC)
	require.Positive(t, accepted)
	refusal := l.Write(named("a", 100))
	require.ErrorAs(t, refusal, new(*writer.Refusal))
	require.Equal(t, errs.TryAgain, errs.KindOf(refusal))
	require.Positive(t, errs.RetryAfter(refusal))
	require.ErrorContains(t, refusal, "no space left")

	disk.SetHook(nil)
	require.Eventually(t, func() bool { return l.Writer.Backlog() == 0 }, time.Minute, time.Millisecond, "the flush is retried unasked")
	l.Add(named("b", 100))
	require.Equal(t, map[string]int{"a": accepted, "b": 100}, storedLogs(l))
}

// crashedCopy is a lake whose log holds the requests a, b and c, each synced alone.
func crashedCopy(t *testing.T) (options laketest.Options, segment string) {
	l := laketest.New(t)
	for _, name := range []string{"a", "b", "c"} {
		require.NoError(t, l.Write(named(name, 2)))
	}
	options = laketest.In(t.TempDir())
	require.NoError(t, os.CopyFS(options.Lake.Directory, os.DirFS(string(l.Directory()))))
	segments, err := filepath.Glob(filepath.Join(lake.Directory(options.Lake.Directory).WAL(), "*.wal"))
	require.NoError(t, err)
	require.Len(t, segments, 1)
	return options, segments[0]
}

func TestLeftoverLogReplaysInEitherMode(t *testing.T) {
	t.Parallel()
	for _, ack := range []writer.Ack{writer.AckWAL, writer.AckCommit} {
		options, segment := crashedCopy(t)
		options.Settings.Ack = ack
		require.Equal(t, map[string]int{"a": 2, "b": 2, "c": 2}, storedLogs(laketest.Open(t, options)))
		require.NoFileExists(t, segment)
	}
}

func TestDamagedLogStopsTheStartUntilTheLossIsAccepted(t *testing.T) {
	t.Parallel()
	options, segment := crashedCopy(t)
	content, err := os.ReadFile(segment)
	require.NoError(t, err)
	content[len(content)/2]++
	require.NoError(t, os.WriteFile(segment, content, 0o600))

	_, err = laketest.TryOpen(t, options)
	require.ErrorContains(t, err, filepath.Base(segment)+" is damaged")
	require.ErrorContains(t, err, "salvage_wal=true")

	options.Ingest.SalvageWAL = true
	l := laketest.Open(t, options)
	require.Equal(t, map[string]int{"a": 2, "c": 2}, storedLogs(l))
	require.FileExists(t, filepath.Join(l.Directory().Quarantine(), filepath.Base(segment)))
}

func TestRowsAndRepairsAreCounted(t *testing.T) {
	t.Parallel()
	options, registry := laketest.In(t.TempDir()), meter.NewRegistry(nil)
	options.Ingest.Metrics = registry
	laketest.Open(t, options).Add(named("a", 3), named("", 2))
	require.Equal(t, []string{`tarn_ingest_repairs_total{repair="missing_service",table="logs"} 2`}, metertest.Lines(registry, "tarn_ingest_repairs_total"))
	require.Equal(t, []string{`tarn_ingest_rows_total{table="logs"} 5`}, metertest.Lines(registry, "tarn_ingest_rows_total"))
}
