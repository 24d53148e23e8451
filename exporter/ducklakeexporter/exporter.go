package ducklakeexporter

import (
	"cmp"
	"context"
	"errors"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/exporter/exporterhelper/xexporterhelper"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/ingest/otlpstatus"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/table/schema"
)

var errNoTenant = errs.Unauthenticated.Errorf("login is on, and this data has no tenant: " +
	"give its receiver `auth: {authenticator: control}` and use no batching processor, or give that receiver a pipeline of its own, with a ducklake exporter that names a tenant")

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

// request lets the Collector's helper count the records of a payload that is not pdata.
type request struct {
	writepath.Payload
	finish func() error
}

func (r request) ItemsCount() int { return r.Records() }
func (r request) BytesSize() int  { return r.WireSize() }

func (request) MergeSplit(context.Context, int, exporterhelper.RequestSizerType, xexporterhelper.Request) ([]xexporterhelper.Request, error) {
	return nil, errors.ErrUnsupported // only a queue would call it
}

// requestOf builds the rows before the helper counts them, since only then is it known which records are rejected.
func requestOf[Data any](e *lakeExporter, wrap func(Data) otlpdata.Request) xexporterhelper.RequestConverterFunc[Data] {
	return func(ctx context.Context, data Data) (xexporterhelper.Request, error) {
		payload := writepath.PayloadOf(ctx, wrap(data))
		tenant := cmp.Or(access.TenantOf(ctx), e.defaultTenant)
		if tenant == "" {
			return request{payload, func() error { return errNoTenant }}, nil
		}
		return request{payload, e.writer.Prepare(ctx, tenant, payload)}, nil
	}
}

func (e *lakeExporter) push(_ context.Context, r xexporterhelper.Request) error {
	err := r.(request).finish()
	if e.login {
		err = writer.Redact(err)
	}
	return otlpstatus.ConsumerError(err)
}
