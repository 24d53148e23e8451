package tools

import (
	"context"
	"net/url"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/monitor/alert"
	"github.com/tarnhq/tarn/internal/monitor/dashboard"
)

var createDashboardTool = definition[dashboard.Dashboard]{
	name: "create_dashboard", title: "Create a dashboard", permission: access.Edit, check: (*dashboard.Dashboard).Check,
	description: "Save a new dashboard, when the user asks for one. It never replaces another. A panel of the type timeseries, bars, value or table has one of query.aggregate, query.promql and query.sql; heatmap, logs and traces have query.filter. Leave out grid, and panels are laid out in order.",
	run: func(ctx context.Context, b *Toolbox, in dashboard.Dashboard, r *report) error {
		dashboards, err := b.Dashboards()
		if err != nil {
			return err
		}
		saved, err := dashboards.Create(ctx, in)
		if err != nil {
			return err
		}
		r.set("created", saved.ID)
		r.linkTo("/dashboards/" + url.PathEscape(saved.ID))
		return nil
	},
}.tool()

var createRuleTool = definition[alert.Rule]{
	name: "create_alert_rule", title: "Create an alert rule", permission: access.Edit, check: (*alert.Rule).Check,
	description: "Save a new alert rule, when the user asks for one. It never replaces another, and is evaluated at once. For example: query {type: service, measure: error_rate, service: cart}, threshold \"5%\", for \"5m\".",
	run: func(ctx context.Context, b *Toolbox, in alert.Rule, r *report) error {
		alerts, err := b.Alerts()
		if err != nil {
			return err
		}
		if in.AboutServer() {
			if err := access.From(ctx).Check(access.AdministerAll); err != nil {
				return err
			}
		}
		saved, err := alerts.Rules.Create(ctx, in)
		if err != nil {
			return err
		}
		alerts.Wake()
		r.set("created", saved.ID)
		r.linkTo(rulePage(saved.ID))
		return nil
	},
}.tool()
