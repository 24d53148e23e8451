package httpapi

import (
	"errors"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tarnhq/tarn/internal/api/jaegerapi"
	"github.com/tarnhq/tarn/internal/control/access"
)

func (s *server) registerJaeger() {
	jaeger := jaegerapi.API{Explorer: s.explorer, Timeout: s.Timeout, Explain: func(err error) (int, string) {
		problem, _ := errors.AsType[huma.StatusError](s.problem(err)) // problem returns nothing else
		return problem.GetStatus(), problem.Error()
	}}
	s.routes.requiring(access.View, func() { jaeger.Register(s.routes.HandleFunc) })
}
