package ducklakeexporter

import (
	"cmp"
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/ingest/otlpstatus"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/table/pdatarows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

var errNoTenant = errs.Unauthenticated.Errorf("login is on, and this data has no tenant: " +
	"give its receiver `auth: {authenticator: control}` and use no batching processor, or give the pipeline a ducklake exporter that names a tenant")

// lakeExporter has no shutdown of its own: the lake extension stops after every pipeline, and drains the writer.
type lakeExporter struct {
	config *Config
	writer *writer.Writer
	login  bool
	// defaultTenant gets the data that came with no token. If it is empty, that is refused.
	defaultTenant string
}

func (e *lakeExporter) start(_ context.Context, host component.Host) error {
	path, err := writepath.Find(host, e.config.Lake)
	if err != nil {
		return err
	}
	e.writer = path.Writer
	e.login = path.Login
	e.defaultTenant = e.config.Tenant
	if e.defaultTenant == "" && !e.login {
		e.defaultTenant = schema.DefaultTenant
	}
	return e.writer.Configure(e.config.settings())
}

func (e *lakeExporter) pushTraces(ctx context.Context, traces ptrace.Traces) error {
	return e.push(ctx, otlpdata.FromTraces(traces))
}

func (e *lakeExporter) pushLogs(ctx context.Context, logs plog.Logs) error {
	return e.push(ctx, otlpdata.FromLogs(logs))
}

func (e *lakeExporter) pushMetrics(ctx context.Context, metrics pmetric.Metrics) error {
	return e.push(ctx, otlpdata.FromMetrics(metrics))
}

func (e *lakeExporter) push(ctx context.Context, request otlpdata.Request) error {
	tenant := cmp.Or(access.TenantOf(ctx), e.defaultTenant)
	if tenant == "" {
		return otlpstatus.ConsumerError(errNoTenant)
	}
	err := e.writer.Write(ctx, tenant, pdatarows.Payload{Request: request})
	if e.login {
		err = writer.Redact(err)
	}
	return otlpstatus.ConsumerError(err)
}
