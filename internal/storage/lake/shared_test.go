package lake_test

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/db/lease"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/ops/repair"
	"github.com/tarnhq/tarn/internal/query/explore"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/layout"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// cluster is one lake, which a test opens as several nodes. No lease runs out by itself.
type cluster struct {
	*testing.T
	shared lake.Options
	db     *sql.DB
}

func (c cluster) options() laketest.Options {
	options := laketest.In(c.TempDir())
	options.Lake.Storage, options.Lake.CatalogURL, options.Lake.Lease = c.shared.Storage, c.shared.CatalogURL, time.Hour
	return options
}

func (c cluster) node() *laketest.Maintained {
	m := laketest.Maintain(laketest.Open(c.T, c.options()), keepNoSnapshots())
	c.Cleanup(func() { _ = m.Close() })
	return m
}

func (c cluster) do(statement string) {
	_, err := c.db.Exec(statement)
	require.NoError(c, err)
}

func (c cluster) ask(query string) (answer string) {
	require.NoError(c, c.db.QueryRow(query).Scan(&answer))
	return answer
}

func counts(l *laketest.Lake) map[string]int {
	return laketest.CountByService(l.Read(schema.Logs.Table))
}

func runSharedSuite(t *testing.T, postgres *servicetest.Postgres, s3 *servicetest.S3) {
	for name, test := range map[string]func(cluster){
		"nodes start and commit together": checkConcurrentWriters, "a lost reply neither drops nor repeats": checkLostReplies,
		"clean-up respects other nodes' readers": checkRemotePins, "the sweep respects other nodes' uploads": checkRemoteUploads,
		"a stalled maintainer is fenced": checkFencing, "a tail follows several writers": checkSharedTail, "paused inlining": checkPausedInlining, "types are DuckLake's": checkPostgresTypes,
		"a catalog that goes back is noticed": checkRewind, "an outage quarantines nothing": checkRebuildThroughOutages,
		"an outage of the catalog stops a rebuild": checkRebuildThroughCatalogOutage,
		"a retry at another writer is stored once": checkRetriesAtOtherWriters, "a retry overtakes a flush": checkOvertakenFlush,
		"a retry races at four writers": checkRacingRetries, "a retry is stored if the catalog has lost the first": checkRetryAfterALostPack,
		"a retry is stored once though its first writer is back a day later": checkLateReplay, "a retry is not awaited for ever": checkAbandonedLogs,
		"a retry is stored if the first is in quarantine": checkResendAfterAQuarantine,
		"the sweep ends abandoned uploads":                checkAbandonedUploads, "the server's time zone does not matter": checkServerTimeZone,
	} {
		t.Run(name, func(t *testing.T) {
			url := postgres.Fresh()
			test(cluster{t, lake.Options{CatalogURL: url, Storage: lake.Storage{S3: s3.Fresh()}}, servicetest.Connect(t, url)})
		})
	}
}

func checkConcurrentWriters(c cluster) {
	var nodes errgroup.Group
	for range 4 {
		options := c.options()
		options.Settings.Ack, options.Settings.FlushInterval = writer.AckCommit, time.Millisecond
		nodes.Go(func() error {
			l, err := laketest.TryOpen(c.T, options)
			for i := 0; i < 20 && err == nil; i++ {
				err = l.Writer.Write(c.Context(), "team", telemetrytest.Convert(logsNamed("a", 1+i%2*30)))
			}
			return err
		})
	}
	require.NoError(c, nodes.Wait())
	l := c.node()
	stored, err := l.ReadAt("team", schema.Logs.Table, lake.Newest)
	require.NoError(c, err)
	require.Equal(c, []any{4 * 320, int64(1 + 1 + 80)}, []any{stored.Len, l.Newest()})
	requireSound(c.T, l.Lake.Lake)
	without := c.options().Lake
	without.WithoutCatalog = true
	bare, err := lake.Open(c.Context(), without)
	require.NoError(c, err)
	defer bare.Close()
	_, err = repair.RebuildCatalog(c.Context(), bare, repair.RebuildOptions{})
	require.ErrorContains(c, err, "stop every node first")
}

func checkLostReplies(c cluster) {
	want := map[string]int{}
	for _, ack := range []writer.Ack{writer.AckCommit, writer.AckWAL} {
		cutter, options := servicetest.NewCutter(c, c.shared.CatalogURL), c.options()
		options.Lake.CatalogURL, options.Settings.Ack, options.Settings.FlushInterval = cutter.URL, ack, time.Millisecond
		l := laketest.Open(c.T, options)
		for i := range 6 {
			fault, name := &cutter.LoseReply, fmt.Sprint(ack, i)
			switch i {
			case 2, 3:
				fault = &cutter.LoseRequest
			case 4: // as if so many commits came before the retry that its id is forgotten
				c.do("CREATE RULE forget AS ON INSERT TO tarn_commit DO INSTEAD NOTHING")
			}
			fault.Store(true)
			want[name] = 3 + i%2*30
			l.Add(logsNamed(name, want[name]))
			require.False(c, fault.Load(), "the connection was cut")
			require.Equal(c, want, counts(l))
		}
		c.do("DROP RULE forget ON tarn_commit")
		requireSound(c.T, l.Lake)
	}
}

func checkRemotePins(c cluster) {
	reader, maintainer := c.node(), c.node()
	old := maintainer.Add(logsNamed("a", 30))
	maintainer.Add(logsNamed("b", 30))
	cleanUp := func() {
		require.NoError(c, reader.Heartbeat(c.Context()))
		maintainer.Run(schedule.Cycle, schedule.Cycle)
	}
	require.NoError(c, reader.Heartbeat(c.Context()))
	pin, err := reader.Pin(c.Context(), old)
	require.NoError(c, err)
	maintainer.Run(schedule.Cycle)
	cleanUp()
	stored, err := reader.ReadAt(schema.DefaultTenant, schema.Logs.Table, old)
	require.NoError(c, err)
	require.Equal(c, 30, stored.Len)

	// As if the reader had stalled past its lease: it gets an error, and never a short answer.
	c.do("DELETE FROM tarn_node WHERE slot = 1")
	require.NoError(c, maintainer.Update(c.Context(), "test", func(tx *catalog.Tx) error { tx.ExpireSnapshots(old + 1); return nil }))
	_, _, err = pin.Files(c.Context(), reader.Table(schema.Logs.Table), catalog.AllTime)
	require.ErrorContains(c, err, "silent for longer than its lease")
	pin.Release()
	cleanUp()
	require.Len(c, objectsOf(c.T, reader.Lake.Lake), 2, "one merged file and its sidecar")
}

func checkRemoteUploads(c cluster) {
	writer, maintainer := c.node(), c.node()
	upload := func(sequence uint64) catalog.NewFile {
		batch := telemetrytest.BatchOf(logsNamed("a", 30))
		batch.NumberLogs(int64(sequence) * 100)
		times := batch.All().Times().Hull()
		extent := datafile.Extent{MinTime: times.From, MaxTime: times.To, Ranges: []datafile.Range{{Writer: "w", First: sequence, Last: sequence}}}
		file, err := writer.WriteFile(c.Context(), writer.Table(schema.Logs.Table), extent, func(w *layout.Writer) error { return w.Write(batch.All()) })
		require.NoError(c, err)
		return file
	}
	commit := func(file catalog.NewFile) error {
		defer writer.Settle(file)
		_, err := writer.Commit(c.Context(), lake.Flush, uuid.NewString(), func(change *catalog.Change) error {
			change.InsertFile(file, intervals.Set{file.Times()})
			return nil
		})
		return err
	}
	slow := upload(1)
	require.NoError(c, writer.Heartbeat(c.Context()))
	require.Empty(c, maintainer.Run(schedule.Cycle).Removed.OrphansSetAside)
	require.NoError(c, commit(slow))

	stalled := upload(2)
	c.do("DELETE FROM tarn_node WHERE slot = 1")
	require.NoError(c, writer.Heartbeat(c.Context()))
	require.ErrorIs(c, commit(stalled), catalog.ErrEvicted)
	time.Sleep(2 * time.Millisecond) // names have the time in milliseconds
	require.NoError(c, writer.Heartbeat(c.Context()))
	require.Len(c, maintainer.Run(schedule.Cycle).Removed.OrphansSetAside, 1)
	writer.Add(logsNamed("b", 30))
	require.Equal(c, map[string]int{"a": 30, "b": 30}, counts(maintainer.Lake))
	requireSound(c.T, writer.Lake.Lake)
}

func checkFencing(c cluster) {
	first, second := c.node(), c.node()
	stalled := first.Lease("maintenance")
	require.NoError(c, stalled.Renew(c.Context()))
	_, err := second.Runner.Run(c.Context(), schedule.Cycle)
	require.ErrorContains(c, err, "another node maintains")
	err = stalled.Do(c.Context(), func(ctx context.Context) error {
		c.do("UPDATE tarn_lease SET expires = now() - interval '1s'")
		second.Run(schedule.Cycle)
		return first.Update(ctx, "test", func(tx *catalog.Tx) error { tx.Set("fenced", "no"); return nil })
	})
	require.ErrorIs(c, err, lease.ErrNotHeld)
	require.Equal(c, "0", c.ask("SELECT count(*) FROM tarn_metadata WHERE key = 'fenced'"))
	require.NoError(c, second.Close())
	first.Run(schedule.Cycle) // a clean stop hands the lease over
}

func checkSharedTail(c cluster) {
	nodes, g := []*laketest.Maintained{c.node(), c.node(), c.node()}, telemetrytest.NewGenerator(1)
	nodes[2].Add(logsNamed("before", 2))
	page, err := nodes[0].Explorer().SearchLogs(c.Context(), explore.LogSearch{})
	require.NoError(c, err)
	after := page.TailAfter
	var want, got []string
	for step := range 30 {
		name, size := fmt.Sprint("r", step), telemetrytest.Pick(g, 1, 30, 700)
		telemetrytest.Pick(g, nodes...).Add(logsNamed(name, size))
		for i := range size {
			want = append(want, fmt.Sprint(name, " ", i))
		}
		if step%10 == 9 {
			nodes[0].Run(schedule.Cycle)
		}
		// Each look resumes on another node, as a browser behind a load balancer may.
		for more := step%5 == 4; more; {
			tail, err := telemetrytest.Pick(g, nodes...).Explorer().NewTail(c.Context(), explore.TailRequest{After: after})
			require.NoError(c, err)
			var logs []explore.Log
			logs, more, err = tail.Next(c.Context())
			require.NoError(c, err)
			for _, log := range logs {
				got, after = append(got, *log.Body), fmt.Sprint(log.IngestID)
			}
		}
	}
	require.Equal(c, want, got)
	require.Equal(c, "[[true]]", nodes[1].SQL("SELECT count(*) = count(DISTINCT ingest_id) FROM logs"))
}

func checkPostgresTypes(c cluster) {
	c.node()
	typesOf := func(table, columns string) string {
		return c.ask(fmt.Sprintf(`SELECT string_agg(udt_name, ' ' ORDER BY ordinal_position) FROM information_schema.columns
			WHERE table_name LIKE '%s' AND column_name IN ('%s')`, table, strings.ReplaceAll(columns, " ", "', '")))
	}
	require.Equal(c, "int8 timestamptz", typesOf("ducklake_snapshot", "snapshot_id snapshot_time"))
	require.Equal(c, "uuid varchar bool", typesOf("ducklake_table", "table_uuid path path_is_relative"))
	metrics := c.ask("SELECT inlined_table FROM tarn_table WHERE table_name = 'metrics'")
	for column, want := range map[string]string{
		"row_id": "int8", "time": "varchar", "time_nanos": "int2", "name": "bytea", "attributes": "bytea", "monotonic": "bool", "value": "float8", "count": "varchar", "bounds": "varchar",
	} {
		require.Equal(c, want, typesOf(metrics, column), column)
	}
}

func checkPausedInlining(c cluster) {
	maintainer, writer := c.node(), c.node()
	requireParts := func(name string, want ...int) {
		writer.Add(logsNamed(name, 3))
		files, inlined := writer.Live(schema.Logs.Table)
		require.Equal(c, want, []int{len(files), len(inlined)}, "files and slices %s", name)
	}
	requireParts("before", 0, 1)
	table := writer.Table(schema.Logs.Table)
	require.NoError(c, maintainer.PauseInlining(c.Context(), "test", table))
	requireParts("while another node has paused it", 1, 1)
	require.NoError(c, maintainer.Runner.Uninline(c.Context(), table))
	requireParts("afterwards", 2, 1)
}
