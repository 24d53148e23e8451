package queryextension

import (
	"context"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/ops/backup"
	"github.com/tarnhq/tarn/internal/ops/repair"
)

// apiParts hands the API what its routes use.
func apiParts(b *backend.Backend) httpapi.Parts {
	return httpapi.Parts{
		Lake:       b.Lake,
		Engine:     b.Engine,
		Explorer:   b.Explorer,
		PromQL:     b.PromQL,
		Panels:     b.Panels,
		Tasks:      b.Tasks,
		Operator:   operator(b),
		Accepting:  b.Writer.Accepting,
		Senders:    b.Writer.Senders(),
		QuotaOf:    b.Quotas.Of,
		OwnMetrics: b.Metrics.Handler(),
		Alerts:     b.Alerts.Get,
		StoredSettings: func(ctx context.Context) (schedule.Settings, error) {
			return schedule.StoredSettings(ctx, b.Lake)
		},
		Control: func() (httpapi.Control, error) {
			c, err := b.Control.Get()
			if err != nil {
				return httpapi.Control{}, err
			}
			return httpapi.Control{Store: c.Store, Accounts: c.Accounts, Documents: c.Documents, Dashboards: c.Dashboards, SSO: c.SSO}, nil
		},
	}
}

func operator(b *backend.Backend) httpapi.Operator {
	return httpapi.Operator{
		Verify: func(ctx context.Context) (repair.Verification, error) {
			return repair.Verify(ctx, b.Lake)
		},
		Quarantine: func(ctx context.Context, options repair.QuarantineOptions) (repair.Mending, error) {
			return repair.Quarantine(ctx, b.Lake, options)
		},
		Reindex: func(ctx context.Context, dryRun bool) (repair.Mending, error) {
			return repair.Reindex(ctx, b.Lake, dryRun)
		},
		Backup: func(ctx context.Context, directory string) (backup.Summary, error) {
			return backup.Write(ctx, b.Lake, b.Writer, directory)
		},
		ListFiles: b.Files.List,
	}
}
