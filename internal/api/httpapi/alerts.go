package httpapi

import (
	"context"
	"net/http"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/monitor/alert"
	"github.com/tarnhq/tarn/internal/monitor/notify"
)

const alertsPath = "/api/v1/alerts"

// alertRoute registers a route that needs the alerts extension.
func alertRoute[In, Out any](s *server, permission access.Permission, method, id, path, summary string, handle func(context.Context, *alert.Service, *In) (Out, error)) {
	call(s, permission, method, id, alertsPath+path, summary, func(ctx context.Context, in *In) (out Out, err error) {
		a, err := s.Alerts()
		if err != nil {
			return out, err
		}
		return handle(ctx, a, in)
	})
}

func (s *server) registerAlerts() {
	type service = alert.Service
	alertRoute(s, access.View, http.MethodGet, "listAlerts", "", "The alerts now, and the state of each rule", func(ctx context.Context, a *service, _ *struct{}) (alert.Situation, error) {
		return a.Situation(ctx)
	})
	alertRoute(s, access.View, http.MethodGet, "listAlertHistory", "/history", "Changes of state, newest first", func(ctx context.Context, a *service, in *alert.HistoryRequest) ([]alert.Event, error) {
		return a.History(ctx, *in)
	})
	alertRoute(s, access.View, http.MethodPost, "previewRule", "/preview", "When a rule would have fired", func(ctx context.Context, a *service, in *jsonBody[alert.PreviewRequest]) (alert.Preview, error) {
		return a.Preview(ctx, in.Body)
	})
	alertRoute(s, access.View, http.MethodGet, "listSilences", "/silences", "Silences, with those that ended in the last week", func(ctx context.Context, a *service, _ *struct{}) ([]alert.Silence, error) {
		return a.Silences(ctx)
	})
	alertRoute(s, access.Edit, http.MethodPost, "createSilence", "/silences", "Keep matching alerts from being sent", func(ctx context.Context, a *service, in *jsonBody[alert.NewSilence]) (alert.Silence, error) {
		return a.AddSilence(ctx, in.Body)
	})
	alertRoute(s, access.Edit, http.MethodDelete, "endSilence", "/silences/{id}", "End a silence now", func(ctx context.Context, a *service, in *byID) (Done, error) {
		return Done{}, a.EndSilence(ctx, in.ID)
	})
	alertRoute(s, access.Administer, http.MethodGet, "listChannelHealth", "/deliveries", "How each channel's deliveries are going", func(ctx context.Context, a *service, _ *struct{}) ([]notify.Health, error) {
		return a.ChannelHealth(ctx)
	})
	alertRoute(s, access.Administer, http.MethodGet, "listDeliveries", "/channels/{id}/deliveries", "A channel's latest notices", func(ctx context.Context, a *service, in *byID) ([]notify.Delivery, error) {
		return a.Deliveries(ctx, in.ID)
	})
	alertRoute(s, access.Administer, http.MethodPost, "testChannel", "/channels/{id}/test", "Send a test notice, and wait for the answer", func(ctx context.Context, a *service, in *byID) (alert.TestResult, error) {
		return a.TestChannel(ctx, in.ID)
	})
	documentRoutes[alert.Rule]{
		noun: "Rule", path: alertsPath + "/rules", read: access.View, write: access.Edit, changed: s.wakeAlerts,
		collection: alertCollection(s, func(a *service) *documents.Collection[alert.Rule] { return a.Rules }),
		permit: func(ctx context.Context, r alert.Rule) error {
			return permitServerWide(ctx, r.AboutServer(), "a rule about the whole server")
		},
	}.register(s)
	documentRoutes[notify.Channel]{
		noun: "Channel", path: alertsPath + "/channels", read: access.View, write: access.Administer, changed: s.wakeAlerts,
		collection: alertCollection(s, func(a *service) *documents.Collection[notify.Channel] { return a.Channels }),
		redact:     redactChannel, carryOver: (*notify.Channel).KeepSecrets,
		permit: func(ctx context.Context, c notify.Channel) error {
			return permitServerWide(ctx, c.ServerAlerts, "a channel with server_alerts")
		},
	}.register(s)
}

func alertCollection[T any](s *server, pick func(*alert.Service) *documents.Collection[T]) func() (*documents.Collection[T], error) {
	return func() (*documents.Collection[T], error) {
		a, err := s.Alerts()
		if err != nil {
			return nil, err
		}
		return pick(a), nil
	}
}

func (s *server) wakeAlerts() {
	if a, err := s.Alerts(); err == nil {
		a.Wake()
	}
}

func permitServerWide(ctx context.Context, isServerWide bool, what string) error {
	if isServerWide && !access.From(ctx).May(access.AdministerAll) {
		return errs.Forbidden.Errorf("%s needs the role admin in all tenants", what)
	}
	return nil
}

func redactChannel(ctx context.Context, c notify.Channel) notify.Channel {
	if access.From(ctx).May(access.Administer) {
		return c.WithoutSecrets()
	}
	return c.Outline()
}
