package backend

import "github.com/tarnhq/tarn/internal/monitor/dashboard"

// Panels runs the panels of dashboards, which needs no control extension.
func (b *Backend) Panels() dashboard.Runner {
	return dashboard.Runner{Explorer: b.Explorer, Engine: b.Engine, PromQL: b.PromQL, Reports: b.Reports}
}
