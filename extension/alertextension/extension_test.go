package alertextension

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/goleak"

	"github.com/tarnhq/tarn/extension/controlextension"
	"github.com/tarnhq/tarn/extension/lakeextension"
	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/monitor/alert"
	"github.com/tarnhq/tarn/internal/monitor/notify"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
	"github.com/tarnhq/tarn/internal/testkit/notifytest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func startLake(host *componenttest.Host, directory string) {
	host.StartExtension(lakeextension.NewFactory(), componenttest.Settings{"directory": directory})
}

// webhook counts the notices that it has taken, and the connections that are open to it.
type webhook struct {
	url                  string
	notices, connections atomic.Int64
}

func startWebhook(t *testing.T) *webhook {
	hook := &webhook{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hook.notices.Add(1) }))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			hook.connections.Add(1)
		case http.StateClosed:
			hook.connections.Add(-1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	hook.url = server.URL
	return hook
}

func asOperator(t *testing.T) context.Context {
	operator := access.Local()
	operator.Tenant = "main"
	return access.With(t.Context(), operator)
}

func TestLifecycle(t *testing.T) {
	directory := t.TempDir()
	hook := startWebhook(t)
	componenttest.CheckLifecycle(t, componenttest.Lifecycle{
		Needs: func(host *componenttest.Host) {
			startLake(host, directory)
			host.StartExtension(controlextension.NewFactory(), nil)
		},
		Create: func(host *componenttest.Host) component.Component {
			return host.NewExtension(NewFactory(), componenttest.Settings{"built_in_rules": false})
		},
		// Each run adds a rule that always fires, and waits until its channel has been told.
		Use: func(t *testing.T, host *componenttest.Host, _ component.Component, run int) {
			b, err := backend.Find(host, writepath.DefaultLake)
			require.NoError(t, err)
			service, err := b.Alerts.Get()
			require.NoError(t, err)
			name := fmt.Sprint("run ", run)
			channel, err := service.Channels.Create(asOperator(t), notify.Channel{Name: name, Type: "webhook", URL: hook.url, Secret: notifytest.Secret})
			require.NoError(t, err)
			_, err = service.Rules.Create(asOperator(t), alert.Rule{
				Name: name, Query: alert.RuleQuery{Type: "promql", Expression: "vector(1)"}, Threshold: "0", Channels: []string{channel.ID},
			})
			require.NoError(t, err)
			service.Wake()
			require.Eventually(t, func() bool {
				deliveries, err := service.Deliveries(asOperator(t), channel.ID)
				return err == nil && len(deliveries) == 1 && deliveries[0].Status == "sent"
			}, time.Minute, 10*time.Millisecond)
		},
	})
	require.EqualValues(t, 2, hook.notices.Load(), "a reload repeats no notice")
	// Closing the webhook would end the goroutines of a connection that was left open, and so hide them from goleak.
	require.Eventually(t, func() bool { return hook.connections.Load() == 0 }, 10*time.Second, 10*time.Millisecond, "a connection outlived the extension")
}

func TestItDoesNotStartWithoutTheControlExtension(t *testing.T) {
	host := componenttest.NewHost(t)
	startLake(host, t.TempDir())
	require.ErrorContains(t, host.Start(host.NewExtension(NewFactory(), nil)), "this needs the control extension")
}
