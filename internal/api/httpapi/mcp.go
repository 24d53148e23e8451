package httpapi

import (
	"github.com/tarnhq/tarn/internal/ai/tools"
	"github.com/tarnhq/tarn/internal/api/mcpapi"
	"github.com/tarnhq/tarn/internal/control/access"
)

func (s *server) toolbox(siteURL string) *tools.Toolbox {
	return &tools.Toolbox{Backend: s.Backend, SiteURL: siteURL, Timeout: s.Timeout, Explain: func(err error) string { return s.problem(err).Error() }}
}

// registerMCP asks for the least role. Each tool then asks for its own.
func (s *server) registerMCP() {
	s.routes.requiring(access.View, func() { s.routes.HandleFunc("POST "+mcpapi.Path, mcpapi.Handler(s.toolbox(s.Site.URL), s.Version)) })
}
