package quotaprocessor

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"google.golang.org/grpc/codes"

	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/base/retryable"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/ingest/quota"
)

// quotaProcessor is in one pipeline, and has that signal's function.
type quotaProcessor struct {
	consumer.ConsumeTracesFunc
	consumer.ConsumeLogsFunc
	consumer.ConsumeMetricsFunc
	component.ShutdownFunc

	id       component.ID
	config   *Config
	limiter  *quota.Limiter
	refusals *meter.Counter
}

func (p *quotaProcessor) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (p *quotaProcessor) Start(_ context.Context, host component.Host) error {
	found, err := backend.Find(host, p.config.Lake)
	if err != nil {
		return err
	}
	own := p.config.limiter()
	own.Stored = found.Lake.TenantSizes
	p.limiter = found.Quotas.Share(p.id.String(), own)
	p.refusals = found.Metrics.Counter("tarn_quota_refusals_total", "Requests that a quota refused.", "tenant", "limit")
	return nil
}

func limited[Data any](p *quotaProcessor, count, size func(Data) int, next func(context.Context, Data) error) func(context.Context, Data) error {
	return func(ctx context.Context, data Data) error {
		tenant := cmp.Or(access.TenantOf(ctx), p.config.Tenant)
		refund, refused := p.limiter.Admit(ctx, time.Now(), tenant, int64(count(data)), func() int { return size(data) })
		if refused != nil {
			p.refusals.Add(1, tenant, refused.Limit)
			return retryable.Status(codes.ResourceExhausted, refused, refused.RetryAfter)
		}
		err := next(ctx, data)
		if err != nil {
			refund()
		}
		return err
	}
}
