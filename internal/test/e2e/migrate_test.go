package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

const allTime = "from=2024-01-01&to=2026-01-01"

// varying is what a reply says of its own cost and freshness.
var varying = regexp.MustCompile(`"(stats|rollups)":\{[^}]*\}|"(snapshot|tail_after)":"?\d+`)

func answersOf(c *tarntest.Caller) (answers []string) {
	for _, call := range []string{
		tarntest.Query("SELECT count(*), bit_xor(hash(spans)) FROM spans"), tarntest.Query("SELECT count(*), bit_xor(hash(logs)) FROM logs"), tarntest.Query("SELECT count(*), bit_xor(hash(metrics)) FROM metrics"),
		"GET /api/v1/traces?filter=status%3Derror&" + allTime, "GET /api/v1/logs?" + allTime, "GET /api/v1/errors?" + allTime, "GET /api/v1/metrics?" + allTime,
		"GET /api/v1/aggregate?group_by=rpc.method&measure=p99(duration)&" + allTime, "GET /api/v1/services?" + allTime, "GET /api/v1/services/map?" + allTime,
		"GET /api/v1/dashboards/kept", "GET /api/v1/tokens", "GET /api/v1/members", "GET /api/v1/me/logins",
	} {
		answers = append(answers, varying.ReplaceAllString(c.Expect(call, http.StatusOK, "").Body, ""))
	}
	return answers
}

func TestMigrationThenTheLossOfEveryDiskOnServices(t *testing.T) {
	t.Parallel()
	postgres, s3 := servicetest.StartPostgres(t), servicetest.StartS3(t)
	old := tarntest.Start(t, tarntest.WithLogin...)
	ann, sender := old.LogIn("ann", "admin"), strings.TrimSpace(old.Run("token", "create", "shop"))
	ann.Expect(`PUT /api/v1/dashboards/kept {"spec": {"title": "Kept", "panels": []}}`, http.StatusOK, "")
	old.Env = []string{"TARN_TOKEN=" + sender}
	old.Run(append([]string{"import"}, sharedFiles(t, "data/otlp", "*")...)...)
	old.Env = nil
	old.Run("maintain", "cycle")
	g := telemetrytest.NewGenerator(1)
	for _, signal := range telemetrytest.Signals { // these stay inlined
		require.Equal(t, http.StatusOK, old.Bearer(sender).Export(g.Request(signal, 30)).Status)
	}
	old.Run("maintain", "rollup")
	want := answersOf(ann)

	proxy := servicetest.NewProxy(t, s3.Fresh())
	c := &cluster{t: t, database: postgres.Fresh(), bucket: proxy.Settings}
	c.configure(old)
	migrate := append([]string{"migrate"}, c.configs("--to")...)
	require.Contains(t, old.Fail(migrate...), "in use by another Tarn")
	old.Stop()
	var uploads atomic.Int64
	proxy.Set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPut && uploads.Add(1) > 8 {
			servicetest.Reply(http.StatusForbidden)(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	})
	old.Fail(migrate...)
	proxy.Set(nil)
	early := tarntest.New(t)
	c.configure(early)
	require.Contains(t, early.Fail(append([]string{"verify"}, c.configs("--config")...)...), "but the lake holds data")
	require.Regexp(t, `(?s)Copied .* of .*all verified`, old.Run(migrate...))
	require.Contains(t, old.Run(migrate...), "An earlier run copied everything")

	on := func(n node) *tarntest.Caller {
		same := *ann // cookies take no notice of ports
		same.API = "http://" + n.API
		n.Await("the rollups", func() bool {
			reply := same.Do("GET /api/v1/services?" + allTime)
			return strings.Contains(reply.Body, `"reach"`) && !regexp.MustCompile(`"rollups":\{[^}]*"from"`).MatchString(reply.Body)
		})
		return &same
	}
	writer, maintainer, replica := c.launch("writer"), c.launch("maintainer"), c.start("replica")
	require.Equal(t, want, answersOf(on(replica)))

	writer.AwaitReady()
	maintainer.AwaitReady()
	require.Equal(t, http.StatusOK, writer.Bearer(sender).Export(telemetrytest.NamedLogs("after", 300, time.Now())).Status)
	on(replica).Expect(`PUT /api/v1/dashboards/kept {"version": 1, "spec": {"title": "Changed", "panels": []}}`, http.StatusOK, "")
	want = answersOf(on(replica))
	for _, n := range []node{writer, maintainer, replica} {
		n.wipe(t)
	}
	replica = c.start("replica")
	require.Equal(t, want, answersOf(on(replica)))
	replica.Nobody().Expect(logInAs("ann", tarntest.Password), http.StatusOK, "")
}
