package httpapi

import (
	"github.com/tarnhq/tarn/internal/ai/tools"
	"github.com/tarnhq/tarn/internal/api/mcpapi"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/monitor/dashboard"
)

func (s *server) toolbox(siteURL string) *tools.Toolbox {
	return &tools.Toolbox{
		Explorer:    s.Backend.Explorer,
		Engine:      s.Backend.Engine,
		PromQL:      s.Backend.PromQL,
		Reports:     s.Backend.Reports,
		Maintenance: s.Backend.Maintenance,
		Alerts:      s.Backend.Alerts.Get,
		Dashboards: func() (*documents.Collection[dashboard.Dashboard], error) {
			control, err := s.Backend.Control.Get()
			if err != nil {
				return nil, err
			}
			return control.Dashboards, nil
		},
		SiteURL: siteURL,
		Timeout: s.Timeout,
		Explain: func(err error) string { return s.problem(err).Error() },
	}
}

// registerMCP asks for the least role. Each tool then asks for its own.
func (s *server) registerMCP() {
	s.routes.requiring(access.View, func() { s.routes.HandleFunc("POST "+mcpapi.Path, mcpapi.Handler(s.toolbox(s.Site.URL), s.Version)) })
}
