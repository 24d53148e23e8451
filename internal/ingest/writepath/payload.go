package writepath

import (
	"context"
	"slices"

	"go.opentelemetry.io/collector/component"

	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/table/pdatarows"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// Payload is a request on its way through a pipeline.
type Payload interface {
	writer.Payload
	Records() int
}

type payloadKey struct{}

// WithPayload is for a receiver that builds no pdata. It sends an empty request down the pipeline, with this context.
// It may do so only where TakePayloads says that every component will look there.
func WithPayload(ctx context.Context, payload Payload) context.Context {
	return context.WithValue(ctx, payloadKey{}, payload)
}

type budgetKey struct{}

// WithBudget is for a receiver that builds pdata, and pays for its rows too. A processor may keep the
// context, so the budget must be safe to use from any goroutine, and after the request has ended.
func WithBudget(ctx context.Context, budget rows.Budget) context.Context {
	return context.WithValue(ctx, budgetKey{}, budget)
}

// PayloadOf is the request that a processor or an exporter has been given, in either way.
func PayloadOf(ctx context.Context, request otlpdata.Request) Payload {
	if payload, found := ctx.Value(payloadKey{}).(Payload); found {
		return payload
	}
	budget, _ := ctx.Value(budgetKey{}).(rows.Budget)
	return pdatarows.Payload{Request: request, Budget: budget}
}

// TakePayloads reports that all the pipelines which a receiver feeds with a signal have only Tarn's components.
func (p Pipelines) TakePayloads(receiver component.ID, signal string) (all bool) {
	for name, pipeline := range p {
		if name.Signal().String() != signal || !slices.Contains(pipeline.Receivers, receiver) {
			continue
		}
		if !allOfType(pipeline.Processors, "quota") || !allOfType(pipeline.Exporters, "ducklake") {
			return false
		}
		all = true
	}
	return all
}

func allOfType(components []component.ID, kind string) bool {
	return !slices.ContainsFunc(components, func(id component.ID) bool { return id.Type().String() != kind })
}
