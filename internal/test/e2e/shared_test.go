package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/testkit/notifytest"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestNodesShareTheirJobsOnServices(t *testing.T) {
	t.Parallel()
	postgres, s3 := servicetest.StartPostgres(t), servicetest.StartS3(t)
	c := &cluster{t, postgres.Fresh(), s3.Fresh(), []string{"extensions.lake.lease=3s"}}
	sender, secret := c.run("token", "create", "shop"), c.run("token", "create", "ops", "--role=admin", "--all-tenants")
	writer := c.start("writer", "exporters.ducklake.flush_interval=10ms")
	writer.Token = sender
	nodes := []node{c.start("maintainer", "extensions.maintenance.merge_interval=500ms"), c.start("replica"), c.start("replica")}
	writer.Send(telemetrytest.NamedLogs("first", 1, time.Now().Add(-time.Minute)))

	t.Run("any machine lists the files", func(t *testing.T) {
		store, err := blob.OpenS3(c.bucket, nil)
		require.NoError(t, err)
		defer store.Close()
		trickle(t, writer.Server)
		requireWholeList(t, store, c.run("files", "--table=logs", "--hold=1h"), nodes[1].Bearer(secret))
	})

	hook, admin := notifytest.NewHook(t, nil), nodes[2].Bearer(secret)
	admin.Expect(putChannel("hook", webhookAt(hook.URL)+`, "all_alerts": true`), http.StatusOK, "")
	admin.Expect(putRule("logs", `"query": {"type": "logs", "filter": "service!=trickle", "group_by": ["service"]}, "window": "1h", "op": "exists"`), http.StatusOK, "")
	admin.Expect(`POST `+alertsAPI+`/silences {"matchers": [{"label": "service", "value": "quiet"}], "ends": "now+1h"}`, http.StatusOK, "")
	hook.Await(1)
	awaitReply(nodes[2].Server, admin, "/channels/hook/deliveries", `"status":"sent"`)
	require.Contains(t, c.ask("SELECT holder FROM tarn_control.tarn_lease WHERE name = 'alerts'"), fmt.Sprintf("(pid %d)", nodes[0].PID()))
	nodes[0].Bearer(secret).Expect("GET /metrics", http.StatusOK, "tarn_alert_evaluations_total{")
	for _, replica := range nodes[1:] {
		require.NotContains(t, replica.Bearer(secret).Expect("GET /metrics", http.StatusOK, "tarn_").Body, "tarn_alert_evaluations_total{")
	}

	nodes[0].wipe(t)
	writer.Send(telemetrytest.NamedLogs("quiet", 1, time.Now().Add(-time.Minute)), telemetrytest.NamedLogs("second", 1, time.Now().Add(-time.Minute)))
	notices := hook.Await(2)
	require.Len(t, notices, 2)
	require.Contains(t, string(notices[1].Body), `"second"`, "the node that takes over knows what was announced")
	require.NotContains(t, string(notices[1].Body), `"quiet"`)
	require.Equal(t, 3, strings.Count(admin.Expect("GET "+alertsAPI+"/history", http.StatusOK, "").Body, `"service":"`))
}
