package queryextension

import (
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/goleak"

	"github.com/tarnhq/tarn/extension/controlextension"
	"github.com/tarnhq/tarn/extension/lakeextension"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func startLake(host *componenttest.Host, directory string) {
	host.StartExtension(lakeextension.NewFactory(), componenttest.Settings{"directory": directory})
}

func expect(t *testing.T, method, url, body string, status int, part string) {
	t.Helper()
	reply, err := tarntest.Do(method, url, []byte(body))
	require.NoError(t, err)
	require.Equal(t, status, reply.Status, reply.Body)
	require.Contains(t, reply.Body, part)
}

func TestLifecycle(t *testing.T) {
	directory := t.TempDir()
	endpoint := tarntest.FreeAddress()
	componenttest.CheckLifecycle(t, componenttest.Lifecycle{
		Needs: func(host *componenttest.Host) { startLake(host, directory) },
		Create: func(host *componenttest.Host) component.Component {
			return host.NewExtension(NewFactory(), componenttest.Settings{"endpoint": endpoint})
		},
		Use: func(t *testing.T, _ *componenttest.Host, _ component.Component, _ int) {
			t.Cleanup(http.DefaultClient.CloseIdleConnections)
			http.DefaultClient.CloseIdleConnections() // one from the run before may not know yet that it has been closed
			site := "http://" + endpoint
			expect(t, http.MethodGet, site+"/readyz", "", http.StatusOK, "ready")
			expect(t, http.MethodGet, site+"/", "", http.StatusOK, "<html")
			expect(t, http.MethodGet, site+"/metrics", "", http.StatusOK, "tarn_wal_bytes")
			expect(t, http.MethodPost, site+"/api/v1/sql", `{"sql": "SELECT 1"}`, http.StatusOK, "[[1]]")
		},
	})
}

func TestShutdownEndsAStreamThatWouldGoOnForEver(t *testing.T) {
	endpoint := tarntest.FreeAddress()
	host := componenttest.NewHost(t)
	startLake(host, t.TempDir())
	host.StartExtension(NewFactory(), componenttest.Settings{"endpoint": endpoint})
	reply, err := http.Get("http://" + endpoint + "/api/v1/logs/tail")
	require.NoError(t, err)
	defer reply.Body.Close()
	require.Equal(t, "text/event-stream", reply.Header.Get("Content-Type"))

	host.Shutdown()
	_, _ = io.Copy(io.Discard, reply.Body) // it returns once the stream has ended, cleanly or not, and goleak checks its handler
}

func TestItDoesNotStartOnAPortThatIsTaken(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	host := componenttest.NewHost(t)
	startLake(host, t.TempDir())
	created := host.NewExtension(NewFactory(), componenttest.Settings{"endpoint": taken.Addr().String()})
	require.ErrorContains(t, host.Start(created), "stop what listens there")
}

func TestLoginNeedsTheControlExtension(t *testing.T) {
	endpoint := tarntest.FreeAddress()
	settings := componenttest.Settings{"endpoint": endpoint, "login": true}
	host := componenttest.NewHost(t)
	startLake(host, t.TempDir())
	failed := host.NewExtension(NewFactory(), settings)
	require.ErrorContains(t, host.Start(failed), "this needs the control extension")
	require.NoError(t, failed.Shutdown(t.Context()))

	host.StartExtension(controlextension.NewFactory(), nil)
	host.StartExtension(NewFactory(), settings) // on the port that the failed one has given back
	expect(t, http.MethodGet, "http://"+endpoint+"/api/v1/me", "", http.StatusOK, `"needs_setup":true`)
	expect(t, http.MethodGet, "http://"+endpoint+"/api/v1/logs", "", http.StatusUnauthorized, "")
}
