package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tarnhq/tarn/internal/control/access"
)

// jsonBody is a request or a reply that has only a body.
type jsonBody[T any] struct{ Body T }

// Done is the reply to a change that has no result.
type Done struct{}

// register adds an operation, and states its permission in the OpenAPI document. Every typed
// route comes through here, so a handler just returns its error, whose kind decides the status.
func register[In, Out any](s *server, permission access.Permission, op huma.Operation, handle func(context.Context, *In) (*Out, error)) {
	op.Extensions = map[string]any{"x-permission": permission}
	s.routes.requiring(permission, func() {
		huma.Register(s.api, op, func(ctx context.Context, in *In) (*Out, error) {
			out, err := handle(ctx, in)
			if err != nil {
				return nil, s.problemFor(err)
			}
			return out, nil
		})
	})
}

// call registers a route with a deadline, whose input is the parameters and the Body that In declares.
func call[In, Out any](s *server, permission access.Permission, method, id, path, summary string, handle func(context.Context, *In) (Out, error)) {
	register(s, permission, huma.Operation{OperationID: id, Method: method, Path: path, Summary: summary, RejectUnknownQueryParameters: true},
		func(ctx context.Context, in *In) (*jsonBody[Out], error) {
			ctx, cancel := context.WithTimeout(ctx, s.Timeout)
			defer cancel()
			out, err := handle(ctx, in)
			return &jsonBody[Out]{out}, err
		})
}

// get is call for the method GET.
func get[In, Out any](s *server, permission access.Permission, id, path, summary string, handle func(context.Context, *In) (Out, error)) {
	call(s, permission, http.MethodGet, id, path, summary, handle)
}

// post registers a route that takes and gives JSON, and has no deadline.
func post[In, Out any](s *server, permission access.Permission, id, path, summary string, handle func(context.Context, In) (Out, error)) {
	register(s, permission, huma.Operation{OperationID: id, Method: http.MethodPost, Path: path, Summary: summary},
		func(ctx context.Context, in *jsonBody[In]) (*jsonBody[Out], error) {
			out, err := handle(ctx, in.Body)
			return &jsonBody[Out]{out}, err
		})
}
