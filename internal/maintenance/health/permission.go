package health

import (
	"context"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/query/session"
)

// ReportsFor gives the Reports only to a caller who sees all tenants, since they speak of every one.
func (m *Monitor) ReportsFor(ctx context.Context) []session.Report {
	if !access.From(ctx).May(access.ViewAll) {
		return nil
	}
	return m.Reports()
}
