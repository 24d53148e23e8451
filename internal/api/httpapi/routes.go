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

func reply[T any](s *server, body T, err error) (*jsonBody[T], error) {
	if err != nil {
		return nil, s.problem(err)
	}
	return &jsonBody[T]{body}, nil
}

// register adds an operation, and states its permission in the OpenAPI document.
func register[In, Out any](s *server, permission access.Permission, op huma.Operation, handle func(context.Context, *In) (*Out, error)) {
	op.Extensions = map[string]any{"x-permission": permission}
	s.routes.requiring(permission, func() { huma.Register(s.api, op, handle) })
}

// call registers a route with a deadline, whose input is the parameters and the Body that In declares.
func call[In, Out any](s *server, permission access.Permission, method, id, path, summary string, handle func(context.Context, *In) (Out, error)) {
	register(s, permission, huma.Operation{OperationID: id, Method: method, Path: path, Summary: summary, RejectUnknownQueryParameters: true},
		func(ctx context.Context, in *In) (*jsonBody[Out], error) {
			ctx, cancel := context.WithTimeout(ctx, s.Timeout)
			defer cancel()
			out, err := handle(ctx, in)
			return reply(s, out, err)
		})
}

func get[In, Out any](s *server, permission access.Permission, id, path, summary string, handle func(context.Context, *In) (Out, error)) {
	call(s, permission, http.MethodGet, id, path, summary, handle)
}

// post registers a route that takes and gives JSON, and has no deadline.
func post[In, Out any](s *server, permission access.Permission, id, path, summary string, handle func(context.Context, In) (Out, error)) {
	register(s, permission, huma.Operation{OperationID: id, Method: http.MethodPost, Path: path, Summary: summary},
		func(ctx context.Context, in *jsonBody[In]) (*jsonBody[Out], error) {
			out, err := handle(ctx, in.Body)
			return reply(s, out, err)
		})
}
