package otlpreceiver

import (
	"bytes"
	"crypto/tls"
	"io"
	"maps"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type settings = componenttest.Settings

// rig is the two addresses of a receiver of logs, and its clients.
type rig struct {
	*testing.T
	grpc, http string
	// tls is the clients', if they use it.
	tls *tls.Config
}

func newRig(t *testing.T) *rig {
	return &rig{T: t, grpc: tarntest.FreeAddress(), http: tarntest.FreeAddress()}
}

func (r *rig) create(host *componenttest.Host, next consumer.Logs, changed settings) component.Component {
	all := settings{"grpc::endpoint": r.grpc, "http::endpoint": r.http}
	maps.Copy(all, changed)
	factory := NewFactory()
	config := componenttest.NewConfig(r, factory, settings{"protocols": all})
	created, err := factory.CreateLogs(r.Context(), receiver.Settings{ID: component.NewID(factory.Type()), TelemetrySettings: host.Telemetry}, config, next)
	require.NoError(r, err)
	return created
}

// start runs a receiver in a collector that has no lake.
func start(t *testing.T, next consumer.Logs, changed settings) *rig {
	r, host := newRig(t), componenttest.NewHost(t)
	require.NoError(t, host.Start(r.create(host, next, changed)))
	return r
}

func logsNamed(name string) plog.Logs {
	return telemetrytest.NamedLogs(name, 3, telemetrytest.Epoch).Logs
}

func (r *rig) encode(logs plog.Logs) []byte {
	body, err := otlpdata.FromLogs(logs).MarshalProto()
	require.NoError(r, err)
	return body
}

// do takes header names and values.
func (r *rig) do(method, path string, body io.Reader, header ...string) (tarntest.Reply, error) {
	scheme := "http://"
	if r.tls != nil {
		scheme = "https://"
	}
	request, err := http.NewRequestWithContext(r.Context(), method, scheme+r.http+path, body)
	require.NoError(r, err)
	request.Header.Set("Content-Type", "application/x-protobuf")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	transport := &http.Transport{TLSClientConfig: r.tls.Clone(), ForceAttemptHTTP2: true, DisableKeepAlives: true}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return tarntest.Reply{}, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return tarntest.Reply{Status: reply.StatusCode, Header: reply.Header, Body: string(text)}, err
}

func (r *rig) post(path string, body []byte, header ...string) tarntest.Reply {
	reply, err := r.do(http.MethodPost, path, bytes.NewReader(body), header...)
	require.NoError(r, err)
	return reply
}

func (r *rig) postLogs(header ...string) tarntest.Reply {
	return r.post("/v1/logs", r.encode(logsNamed("http")), header...)
}

func (r *rig) dial() *grpc.ClientConn {
	security := insecure.NewCredentials()
	if r.tls != nil {
		security = credentials.NewTLS(r.tls)
	}
	connection, err := grpc.NewClient("passthrough:///"+r.grpc, grpc.WithTransportCredentials(security), grpc.WithNoProxy())
	require.NoError(r, err)
	return connection
}

func (r *rig) export(logs plog.Logs, header ...string) error {
	connection := r.dial()
	defer connection.Close()
	_, err := plogotlp.NewGRPCClient(connection).Export(metadata.AppendToOutgoingContext(r.Context(), header...), plogotlp.NewExportRequestFromLogs(logs))
	return err
}
