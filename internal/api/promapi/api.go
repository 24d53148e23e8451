// Package promapi serves the reading half of Prometheus's HTTP API.
package promapi

import (
	"context"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/metrics"
)

// Prefix is where the routes are. Clients are given the part before /api.
const Prefix = "/prometheus/api/v1/"

// API is the routes over one lake.
type API struct {
	Metrics *metrics.Store
	Logger  *zap.Logger
	// Version is Tarn's.
	Version string
	// Timeout bounds each request, which may ask for less.
	Timeout time.Duration
	// TenantOf says whose metrics a request reads. Access is checked before it gets here.
	TenantOf func(context.Context) string
}

// envelope is every reply.
type envelope struct {
	Status string
	// Data writes the answer.
	Data             func(*encoder)
	ErrorType, Error string
	Warnings, Infos  []string
}

type endpoint func(context.Context, *parameters) (envelope, error)

// Register adds the routes.
func (a *API) Register(handle func(string, func(http.ResponseWriter, *http.Request))) {
	for path, answer := range map[string]endpoint{
		"query":               a.instantQuery,
		"query_range":         a.rangeQuery,
		"series":              a.series,
		"labels":              a.labelNames,
		"label/{name}/values": a.labelValues,
		"metadata":            a.metadata,
		"query_exemplars":     a.exemplars,
		"status/buildinfo":    a.buildInfo,
		"{unknown...}":        unknownRoute,
	} {
		handle("GET "+Prefix+path, a.serve(answer))
		handle("POST "+Prefix+path, a.serve(answer))
	}
}

func unknownRoute(context.Context, *parameters) (envelope, error) {
	return envelope{}, errs.NotFound.Errorf("this part of Prometheus's API is not served")
}

func (a *API) serve(answer endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		p := parse(w, r)
		timeout := a.Timeout
		if asked := p.duration("timeout"); asked > 0 {
			timeout = min(timeout, asked)
		}
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		ctx, release := metrics.HoldAnswers(ctx)
		defer release()
		reply, err := answer(ctx, p)
		status := http.StatusOK
		reply.Status = "success"
		if err != nil {
			status, reply = a.failure(err, timeout)
		}
		// A client that stops reading must not keep the answer in memory.
		control := http.NewResponseController(w)
		_ = control.SetWriteDeadline(time.Now().Add(a.Timeout))
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		writeReply(w, reply)
		_ = control.SetWriteDeadline(time.Time{})
	}
}
