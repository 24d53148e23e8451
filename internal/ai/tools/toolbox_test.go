package tools

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/monitor/alert"
	"github.com/tarnhq/tarn/internal/monitor/dashboard"
)

func callerIn(t *testing.T, grants access.Grants) context.Context {
	return access.With(t.Context(), access.Caller{ID: "ann", Tenant: "shop", Grants: grants})
}

func TestACallerIsOfferedOnlyWhatTheirRoleAllows(t *testing.T) {
	withheld := func(grants access.Grants) (names []string) {
		ctx := callerIn(t, grants)
		offered := each(Offered(ctx), func(tool Tool) string { return tool.Name })
		for _, tool := range Tools() {
			if !slices.Contains(offered, tool.Name) {
				names = append(names, tool.Name)
				_, err := Find(ctx, tool.Name)
				require.Equal(t, errs.Forbidden, errs.KindOf(err), tool.Name)
			}
		}
		return names
	}
	require.Equal(t, []string{"lake_health", "create_dashboard", "create_alert_rule"}, withheld(access.Grants{"shop": access.Viewer}))
	require.Equal(t, []string{"lake_health"}, withheld(access.Grants{"shop": access.Admin}))
	require.Empty(t, withheld(access.Grants{"*": access.Editor}))
	require.Len(t, withheld(access.Grants{"main": access.Admin}), len(Tools()))
}

func TestACallThatCannotRunSaysWhy(t *testing.T) {
	toolbox := &Toolbox{
		Maintenance: func() (*schedule.Runner, error) { return nil, errors.New("no maintenance") },
		Alerts:      func() (*alert.Service, error) { return nil, errors.New("no alerts") },
		Dashboards:  func() (*documents.Collection[dashboard.Dashboard], error) { return nil, errors.New("no control") },
		Timeout:     time.Minute,
		Explain:     func(err error) string { return errs.KindOf(err).String() + ": " + err.Error() },
	}
	check := func(name, arguments, want string) {
		t.Helper()
		result := toolbox.Call(callerIn(t, access.Grants{"*": access.Editor}), name, []byte(arguments))
		require.True(t, result.Failed)
		require.Contains(t, result.Text, want)
	}
	check("lake_health", "", "no maintenance")
	check("list_alerts", "{}", "no alerts")
	check("create_dashboard", `{"title": "A"}`, "no control")
	check("guess", "{}", `bad input: there is no tool "guess"`)
	check("query_sql", `["SELECT 1"]`, "bad input: the arguments must be one JSON object")
	check("query_sql", `{"query": "SELECT 1"}`, `bad input: there is no argument "query"; this tool takes limit, sql`)
	check("query_sql", `{"sql": "SELECT 1", "limit": 201}`, "bad input: limit: ")
	check("create_dashboard", `{"title": " "}`, "bad input: title: ")
}
