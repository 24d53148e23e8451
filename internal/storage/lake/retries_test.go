package lake_test

import (
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/ops/repair"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// identified is logsNamed, at a time fine enough to give it an identity.
func identified(name string, count int) otlpdata.Request {
	return telemetrytest.NamedLogs(name, count, telemetrytest.Epoch.Add(time.Microsecond))
}

func checkRetriesAtOtherWriters(c cluster) {
	a, b := laketest.Open(c.T, c.options()), laketest.Open(c.T, c.options())
	limiter := &quota.Limiter{Default: quota.Limits{RowsPerSecond: 1}}
	sendToB := func(name string) error {
		return b.Writer.Write(limiter.Issue(c.Context(), "main"), "main", telemetrytest.Convert(identified(name, 1000)))
	}
	require.NoError(c, a.Write(identified("before its flush", 1000)))
	require.NoError(c, sendToB("before its flush"))
	a.Add()
	b.Add()
	require.NoError(c, sendToB("new"), "the repeat was refunded")
	a.Add(identified("after its flush", 1000))
	require.NoError(c, sendToB("after its flush"), "the quota is spent, and refuses no repeat")
	require.Equal(c, errs.Throttled, errs.KindOf(sendToB("refused")))

	require.NoError(c, a.Write(identified("in a dead log", 30)))
	require.NoError(c, a.Write(identified("only in a dead log", 30)))
	dead := c.options()
	require.NoError(c, os.CopyFS(dead.Lake.Directory, os.DirFS(string(a.Directory()))))
	b.Add(identified("in a dead log", 30))
	laketest.Open(c.T, dead)
	b.Add(identified("only in a dead log", 30))
	require.Equal(c, map[string]int{"before its flush": 1000, "new": 1000, "after its flush": 1000, "in a dead log": 30, "only in a dead log": 30}, counts(b))
}

func checkOvertakenFlush(c cluster) {
	for _, ack := range []writer.Ack{writer.AckWAL, writer.AckCommit} {
		proxy, options := servicetest.NewProxy(c, c.shared.Storage.S3), c.options()
		options.Lake.Storage.S3, options.Settings.Ack = proxy.Settings, ack
		slow, fast := laketest.Open(c.T, options), laketest.Open(c.T, c.options())
		uploading, overtaken := make(chan struct{}), make(chan struct{})
		announce := sync.OnceFunc(func() { close(uploading) })
		proxy.Set(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			announce()
			<-overtaken
			next.ServeHTTP(w, r)
		})
		both, own := fmt.Sprint(ack, " both"), fmt.Sprint(ack, " own")
		var senders errgroup.Group
		senders.Go(func() error {
			if ack == writer.AckWAL { // it shares the flush, and so must be encoded again
				if err := slow.Write(identified(own, 40)); err != nil {
					return err
				}
			}
			if err := slow.Write(identified(both, 30)); err != nil {
				return err
			}
			return slow.Writer.Flush(c.Context())
		})
		<-uploading
		fast.Add(identified(both, 30))
		close(overtaken)
		require.NoError(c, senders.Wait())
		fast.Add(identified(own, 40))
		stored := counts(fast)
		require.Equal(c, []int{30, 40}, []int{stored[both], stored[own]})
		requireSound(c.T, fast.Lake)
	}
}

func checkRacingRetries(c cluster) {
	want := map[string]int{}
	for i := range 20 {
		want[fmt.Sprint(i)] = 1 + i%2*30
	}
	var nodes errgroup.Group
	for _, ack := range []writer.Ack{writer.AckWAL, writer.AckCommit, writer.AckWAL, writer.AckCommit} {
		options := c.options()
		options.Settings.Ack, options.Settings.FlushInterval = ack, time.Millisecond
		l := laketest.Open(c.T, options)
		nodes.Go(func() error {
			for i := range len(want) {
				if err := l.Write(identified(fmt.Sprint(i), want[fmt.Sprint(i)])); err != nil {
					return err
				}
			}
			return l.Close()
		})
	}
	require.NoError(c, nodes.Wait())
	require.Equal(c, want, counts(c.node().Lake))
}

func checkRetryAfterALostPack(c cluster) {
	l := laketest.Open(c.T, c.options())
	l.Add(identified("kept", 1))
	lost := l.Add(identified("lost", 1))
	c.do(fmt.Sprint("SET LOCAL tarn.writing = 'on'; DELETE FROM tarn_identity WHERE snapshot_id = ", lost)) // as a failover loses the last commit
	l.Add(identified("lost", 1))
	require.Equal(c, map[string]int{"kept": 1, "lost": 2}, counts(l), "no commit has told the writer")
	l.Add(identified("next", 1))
	l.Add(identified("kept", 1), identified("lost", 1), identified("next", 1))
	require.Equal(c, map[string]int{"kept": 1, "lost": 2, "next": 1}, counts(l))
}

func checkLateReplay(c cluster) {
	a, b := laketest.Open(c.T, c.options()), laketest.Open(c.T, c.options())
	require.NoError(c, a.Write(identified("retried", 30)))
	require.NoError(c, a.Write(identified("only logged", 30)))
	dead := c.options()
	require.NoError(c, os.CopyFS(dead.Lake.Directory, os.DirFS(string(a.Directory()))))
	retried := b.Add(identified("retried", 30))
	require.NoError(c, b.Close())
	require.Equal(c, "1", c.ask("SELECT count(*) FROM tarn_open_log"), "a writer that stops closes its log")

	c.do(`SET LOCAL tarn.writing = 'on'; UPDATE tarn_identity SET committed = committed - 86400;
		UPDATE tarn_open_log SET needs_from = needs_from - 86400, needs_until = needs_until - 86400`)
	trimAndLook := func(name string) (isKept bool) {
		laketest.Open(c.T, c.options()).Add(identified(name, 1)) // a writer's first flush trims
		return c.ask(fmt.Sprint("SELECT count(*) FROM tarn_identity WHERE snapshot_id = ", retried)) == "1"
	}
	require.True(c, trimAndLook("meanwhile"))
	back := laketest.Open(c.T, dead)
	require.Equal(c, map[string]int{"retried": 30, "only logged": 30, "meanwhile": 1}, counts(back))
	require.False(c, trimAndLook("afterwards"))
}

func checkAbandonedLogs(c cluster) {
	l := laketest.Open(c.T, c.options())
	c.do("INSERT INTO tarn_open_log SELECT 'dead ' || n, 0, extract(epoch FROM now()) - n * 3600 FROM generate_series(1, 40) n")
	l.Add(identified("a", 1))
	require.Equal(c, "32", c.ask("SELECT count(*) FROM tarn_open_log WHERE needs_from = 0"))
	c.do("UPDATE tarn_open_log SET needs_until = needs_until - 7 * 86400 WHERE needs_from = 0")
	laketest.Open(c.T, c.options()).Add(identified("b", 1))
	require.Equal(c, "0", c.ask("SELECT count(*) FROM tarn_open_log WHERE needs_from = 0"))
}

func checkResendAfterAQuarantine(c cluster) {
	a, b := laketest.Open(c.T, c.options()), laketest.Open(c.T, c.options())
	a.Add(identified("lost", 30))
	files, _ := a.Live(schema.Logs.Table)
	b.Add(identified("kept", 30))
	require.NoError(c, a.Store().Delete(c.Context(), files[0].Key))
	_, err := repair.Quarantine(c.Context(), a.Lake, repair.QuarantineOptions{})
	require.NoError(c, err)
	for _, l := range []*laketest.Lake{b, a} {
		l.Add(identified("lost", 30), identified("kept", 30))
		require.Equal(c, map[string]int{"lost": 30, "kept": 30}, counts(l))
	}
}
