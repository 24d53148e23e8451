package receive

import (
	"context"
	"errors"
	"maps"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensionauth"
	"google.golang.org/grpc/status"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/ingest/otlpstatus"
	"github.com/tarnhq/tarn/internal/ingest/senders"
)

// attempt keeps an authenticator's error, of which the Collector's HTTP server passes on only the text.
type attempt struct{ refusal error }

type attemptKey struct{}

func withAttempt(ctx context.Context) context.Context {
	return context.WithValue(ctx, attemptKey{}, new(attempt))
}

func attemptOf(ctx context.Context) *attempt {
	if a, found := ctx.Value(attemptKey{}).(*attempt); found {
		return a
	}
	return new(attempt)
}

// watchAuthenticator returns the extensions with one wrapped. If it is no authenticator, the Collector says so.
func watchAuthenticator(extensions map[component.ID]component.Component, id component.ID) map[component.ID]component.Component {
	server, authenticates := extensions[id].(extensionauth.Server)
	if !authenticates {
		return extensions
	}
	wrapped := maps.Clone(extensions)
	wrapped[id] = watchedAuthenticator{extensions[id], server, id}
	return wrapped
}

type watchedAuthenticator struct {
	component.Component
	server extensionauth.Server
	id     component.ID
}

// Authenticate tells an outage from a wrong token, since a sender drops its data on the second.
func (a watchedAuthenticator) Authenticate(ctx context.Context, headers map[string][]string) (context.Context, error) {
	authenticated, err := a.server.Authenticate(ctx, headers)
	if err == nil {
		return authenticated, nil
	}
	senders.Refuse(ctx, senders.Subject{}, a.withoutSecrets(err))
	_, hasStatus := status.FromError(err)
	if !hasStatus && !errs.KindOf(err).MayPass() {
		err = errs.Unauthenticated.Wrap(err)
	}
	attemptOf(ctx).refusal = err
	return ctx, otlpstatus.Error(err)
}

// withoutSecrets keeps only Tarn's own messages, since another authenticator's may quote the token.
func (a watchedAuthenticator) withoutSecrets(err error) error {
	if _, isOwn := errors.AsType[*errs.Error](err); isOwn {
		return err
	}
	return errs.Unauthenticated.Errorf("the authenticator %s refused the request", a.id)
}
