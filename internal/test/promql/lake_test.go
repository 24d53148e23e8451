package promql

import (
	"bytes"
	"context"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receiverhelper"

	"github.com/tarnhq/tarn/internal/ingest/admission"
	"github.com/tarnhq/tarn/internal/ingest/receive"
	"github.com/tarnhq/tarn/internal/ingest/senders"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
	"github.com/tarnhq/tarn/internal/otlp/otlpsend"
	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/promtest"
)

// layout is where the samples of a script lie when it asks for them.
type layout string

const (
	inlined layout = "inlined"
	// flushed has each load in several files, with its samples in no order. merged is the same after a cycle.
	flushed layout = "flushed"
	merged  layout = "merged"
)

// rig is a lake behind the handler of remote write.
type rig struct {
	*laketest.Maintained
	t       *testing.T
	layout  layout
	version *otlpdecode.WriteVersion
	store   *metrics.Store
	handler http.Handler
	// tenant is the one in use. A script that clears its storage gets another.
	tenant string
}

func newRig(t *testing.T, in layout, version *otlpdecode.WriteVersion) *rig {
	options := laketest.In(t.TempDir())
	options.Settings.InlineRows = 0
	if in == inlined {
		options.Settings.InlineRows = 1 << 20
	}
	r := &rig{Maintained: laketest.Maintain(laketest.Open(t, options), laketest.KeepEverything()), t: t, layout: in, version: version}
	r.store = metrics.New(r.Lake.Lake, r.Engine(), metrics.DefaultLimits)

	telemetry := componenttest.NewHost(t).Telemetry
	id := component.MustNewID("otlp")
	report, err := receiverhelper.NewObsReport(receiverhelper.ObsReportSettings{ReceiverID: id, ReceiverCreateSettings: receiver.Settings{ID: id, TelemetrySettings: telemetry}})
	require.NoError(t, err)
	write := func(ctx context.Context, request otlpdata.Request) error {
		return r.Writer.Write(ctx, r.tenant, writepath.PayloadOf(ctx, request))
	}
	server := receive.Server{
		Limiter: admission.New(256<<20, admission.DefaultTimeout, nil), Report: report, Senders: senders.New(),
		Pipelines: map[otlpdata.Signal]receive.Pipeline{otlpdata.Metrics: {Consume: write, Direct: true}},
	}
	listening, err := server.HTTP(t.Context(), confighttp.NewDefaultServerConfig(), nil, nil, telemetry)
	require.NoError(t, err)
	r.handler = listening.Handler
	return r
}

// load sends each sample as a series of its own, as Prometheus does.
func (r *rig) load(samples []promtest.Series) {
	if len(samples) == 0 {
		return
	}
	flushes := len(samples)/500 + 1 // a larger one would not be inlined
	if r.layout != inlined {
		flushes = min(3, len(samples))
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(samples), func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
	}
	for i := range flushes {
		body, header := promtest.Post(r.version, samples[i*len(samples)/flushes:(i+1)*len(samples)/flushes]...)
		request, reply := httptest.NewRequest(http.MethodPost, otlpsend.RemoteWritePath, bytes.NewReader(body)), httptest.NewRecorder()
		request.Header = header
		r.handler.ServeHTTP(reply, request)
		require.Equal(r.t, http.StatusNoContent, reply.Code, reply.Body.String())
		require.NoError(r.t, r.Writer.Flush(r.t.Context()))
	}
	require.Equal(r.t, r.layout == inlined, r.files() == 0)
	if r.layout == merged {
		r.Run(schedule.Cycle)
	}
}

// files counts those of the tenant.
func (r *rig) files() int {
	table, _, err := r.Lake.Lake.Table(r.t.Context(), r.tenant, schema.Metrics.Table)
	require.NoError(r.t, err)
	files, _, err := r.DataFiles(r.t.Context(), table, r.Newest(), catalog.AllTime)
	require.NoError(r.t, err)
	return len(files)
}
