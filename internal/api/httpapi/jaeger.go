package httpapi

import (
	"github.com/tarnhq/tarn/internal/api/jaegerapi"
	"github.com/tarnhq/tarn/internal/control/access"
)

func (s *server) registerJaeger() {
	jaeger := jaegerapi.API{Explorer: s.explorer, Timeout: s.Timeout, Explain: s.explain}
	s.routes.requiring(access.View, func() { jaeger.Register(s.routes.HandleFunc) })
}
