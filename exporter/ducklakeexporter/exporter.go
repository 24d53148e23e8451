package ducklakeexporter

import (
	"cmp"
	"context"
	"errors"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/base/retryable"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/table/pdatarows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// lakeExporter has no shutdown of its own: the lake extension stops after every pipeline, and drains the writer.
type lakeExporter struct {
	config *Config
	writer *writer.Writer
	// fallback gets the data that came with no token. With none, that is refused.
	fallback string
	login    bool
}

func (e *lakeExporter) start(_ context.Context, host component.Host) error {
	found, err := backend.Find(host, e.config.Lake)
	if err != nil {
		return err
	}
	e.writer, e.fallback = found.Writer, e.config.Tenant
	if e.fallback == "" && !found.Site().Login {
		e.fallback = schema.DefaultTenant
	}
	e.login = found.Site().Login
	return e.writer.Configure(e.config.settings())
}

func (e *lakeExporter) pushTraces(ctx context.Context, traces ptrace.Traces) error {
	return e.write(ctx, otlpdata.FromTraces(traces))
}

func (e *lakeExporter) pushLogs(ctx context.Context, logs plog.Logs) error {
	return e.write(ctx, otlpdata.FromLogs(logs))
}

func (e *lakeExporter) pushMetrics(ctx context.Context, metrics pmetric.Metrics) error {
	return e.write(ctx, otlpdata.FromMetrics(metrics))
}

func (e *lakeExporter) write(ctx context.Context, request otlpdata.Request) error {
	tenant := cmp.Or(access.TenantOf(ctx), e.fallback)
	if tenant == "" {
		return errNoTenant
	}
	return e.toStatus(e.writer.Write(ctx, tenant, pdatarows.Payload{Request: request}))
}

var errNoTenant = consumererror.NewPermanent(status.Error(codes.Unauthenticated, "login is on, and this data has no tenant: "+
	"give its receiver `auth: {authenticator: control}` and use no batching processor, or give the pipeline a ducklake exporter that names a tenant"))

// toStatus gives an error the gRPC status from which the OTLP receiver makes its reply.
func (e *lakeExporter) toStatus(err error) error {
	if errors.Is(err, writer.ErrTooLarge) {
		return consumererror.NewPermanent(status.Error(codes.InvalidArgument, err.Error()))
	}
	refusal, refused := errors.AsType[*writer.Refusal](err)
	if !refused {
		return err
	}
	if e.login && refusal.FromStorage {
		err = &writer.Refusal{Cause: errors.New("storage is failing, and Tarn's log and /api/v1/lake say why")}
	}
	code := codes.Unavailable
	if refusal.Overloaded {
		code = codes.ResourceExhausted
	}
	return retryable.Status(code, err, refusal.RetryAfter)
}
