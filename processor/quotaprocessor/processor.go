package quotaprocessor

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pipeline"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/ingest/otlpstatus"
	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// quotaProcessor is in one pipeline, and has that signal's function.
//
// It gives each request a ticket, and the lake's writer charges that for what it stores. Where rows can be kept
// without their ticket reaching a writer, it charges for them itself, or they would have no limit.
type quotaProcessor struct {
	consumer.ConsumeTracesFunc
	consumer.ConsumeLogsFunc
	consumer.ConsumeMetricsFunc
	component.ShutdownFunc

	id     component.ID
	signal pipeline.Signal
	config *Config
	logger *zap.Logger

	// Set by Start.
	limiter *quota.Limiter
	prepay  bool
}

func (p *quotaProcessor) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (p *quotaProcessor) Start(_ context.Context, host component.Host) error {
	path, err := writepath.Find(host, p.config.Lake)
	if err != nil {
		return err
	}
	own := p.config.limiter()
	own.Stored = path.TenantSizes
	own.Refusals = path.Metrics.Counter("tarn_quota_refusals_total", "Requests that a quota refused.", "tenant", "limit")
	p.limiter = path.Quotas.Share(p.id.String(), own)

	if obstacle := findObstacle(path.Pipelines, p.signal, p.id); obstacle != "" {
		p.prepay = true
		p.logger.Info("Tenants are charged for what passes this processor, and not for what is stored.", zap.String("because", obstacle))
	}
	return nil
}

// consume passes a request on through next, unless its tenant is past a limit.
func (p *quotaProcessor) consume(ctx context.Context, request otlpdata.Request, next func(context.Context) error) error {
	tenant := cmp.Or(access.TenantOf(ctx), p.config.Tenant)
	if p.limiter.Of(tenant) == (quota.Limits{}) {
		return next(ctx)
	}
	if p.prepay {
		payload := writepath.PayloadOf(ctx, request)
		ctx, settle, err := p.limiter.Prepay(ctx, time.Now(), tenant, quota.Usage{Rows: payload.Records(), Bytes: payload.WireSize})
		if err != nil {
			return otlpstatus.ConsumerError(err)
		}
		err = next(ctx)
		settle(err == nil)
		return err
	}
	return next(p.limiter.Issue(ctx, tenant))
}
