package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/monitor/dashboard"
)

type importInput struct {
	IfTaken documents.IfTaken `query:"if_taken" enum:"replace,keep_both" doc:"By default, an id that is in use is refused"`
	RawBody []byte            `contentType:"text/plain"`
}

func (s *server) registerDashboards() {
	type entries = []documents.Entry[dashboard.Dashboard]
	routes := documentRoutes[dashboard.Dashboard]{
		noun: "Dashboard", path: "/api/v1/dashboards", read: access.View, write: access.Edit,
		collection: s.dashboards,
	}
	routes.register(s)
	register(s, access.Edit, huma.Operation{
		OperationID: "importDashboards", Method: http.MethodPost, Path: routes.path + "/import", Summary: "Add the dashboards of a JSON or YAML file",
		MaxBodyBytes: documents.MaxFileBytes, RejectUnknownQueryParameters: true,
	}, func(ctx context.Context, in *importInput) (*jsonBody[entries], error) {
		c, err := s.dashboards()
		if err != nil {
			return nil, err
		}
		imported, err := c.Import(ctx, in.RawBody, in.IfTaken)
		return &jsonBody[entries]{imported}, err
	})
	call(s, access.View, http.MethodPost, "runPanel", "/api/v1/panels/run", "The data of a panel, saved or not", func(ctx context.Context, in *jsonBody[dashboard.PanelRequest]) (dashboard.PanelResult, error) {
		return s.Panels.Run(ctx, in.Body)
	})
	call(s, access.View, http.MethodPost, "listVariableOptions", "/api/v1/panels/variables", "What a dashboard's variables offer", func(ctx context.Context, in *jsonBody[dashboard.View]) ([]dashboard.VariableState, error) {
		return s.Panels.Variables(ctx, in.Body)
	})
}

func (s *server) dashboards() (*documents.Collection[dashboard.Dashboard], error) {
	c, err := s.Control()
	return c.Dashboards, err
}
