package quotaprocessor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"google.golang.org/grpc/codes"

	"github.com/tarnhq/tarn/internal/backend"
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
	refusals *prometheus.CounterVec
}

func (p *quotaProcessor) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (p *quotaProcessor) Start(_ context.Context, host component.Host) error {
	found, err := backend.Find(host, p.config.Lake)
	if err != nil {
		return err
	}
	own := p.config.limiter()
	own.Stored = found.Lake.Catalog.TenantSizes
	p.limiter = found.Quotas.Share(p.id.String(), own)
	p.refusals = prometheus.NewCounterVec(prometheus.CounterOpts{Name: "tarn_quota_refusals_total", Help: "Requests that a quota refused."}, []string{"tenant", "limit"})
	err = found.Metrics.Register(p.refusals)
	if earlier, registered := errors.AsType[prometheus.AlreadyRegisteredError](err); registered {
		p.refusals, err = earlier.ExistingCollector.(*prometheus.CounterVec), nil
	}
	return err
}

func limited[Data any](p *quotaProcessor, count, size func(Data) int, next func(context.Context, Data) error) func(context.Context, Data) error {
	return func(ctx context.Context, data Data) error {
		tenant := cmp.Or(access.TenantOf(ctx), p.config.Tenant)
		refund, refused := p.limiter.Admit(ctx, time.Now(), tenant, int64(count(data)), func() int { return size(data) })
		if refused != nil {
			p.refusals.WithLabelValues(tenant, refused.Limit).Inc()
			return retryable.Status(codes.ResourceExhausted, refused, refused.RetryAfter)
		}
		err := next(ctx, data)
		if err != nil {
			refund()
		}
		return err
	}
}
