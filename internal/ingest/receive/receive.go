// Package receive serves the protocols by which telemetry arrives. A protocol is one file: it has its body read,
// wraps that in a Request, passes it to deliver, and words the reply in its own way.
package receive

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/collector/receiver/receiverhelper"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/ingest/admission"
	"github.com/tarnhq/tarn/internal/ingest/senders"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/pdatarows"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// Request is a body that has been read, and not yet decoded.
type Request interface {
	Decode(record.Sink, otlpdecode.Budget) (otlpdecode.Outcome, error)
	// Records counts them without decoding them.
	Records() int
	// WireSize is what a quota of bytes is charged.
	WireSize() int
}

// Pipeline is where the requests of one signal go.
type Pipeline struct {
	Consume func(context.Context, otlpdata.Request) error
	// Direct says that all its components take a request from the context, so that no pdata is needed.
	Direct bool
	// StoresAtOnce says that a request which has not reached a writer when Consume returns was dropped.
	StoresAtOnce bool
	// Destinations are the lakes that it writes to.
	Destinations []Destination
}

// Destination is a lake, and its tenant for data that came with no token.
type Destination struct {
	Epoch  func(context.Context) (string, error)
	Tenant string
}

// Server has what all protocols on one port share.
type Server struct {
	Limiter   *admission.Limiter
	Pipelines map[otlpdata.Signal]Pipeline
	// Report keeps the Collector's own metrics of a receiver.
	Report *receiverhelper.ObsReport
	// Senders is told of every request. DefaultTenant is that of a service with no token, and is empty with login on.
	Senders       *senders.Registry
	DefaultTenant string
}

// deliver is the one way from a protocol to the pipelines. It returns once they have acknowledged the request.
func (s *Server) deliver(ctx context.Context, signal otlpdata.Signal, request Request, claim *admission.Claim) (outcome otlpdecode.Outcome, err error) {
	ctx, report := s.beginReport(ctx, signal)
	pipeline := s.Pipelines[signal]
	if pipeline.Direct {
		outcome, err = deliverRows(ctx, pipeline, &payload{Request: request, signal: signal, claim: claim})
	} else {
		outcome, err = deliverPdata(ctx, pipeline, signal, request, claim)
	}
	report(outcome.Records, err)
	s.tellSenders(ctx, pipeline, request, outcome, err)
	return outcome, err
}

func deliverPdata(ctx context.Context, pipeline Pipeline, signal otlpdata.Signal, request Request, claim *admission.Claim) (otlpdecode.Outcome, error) {
	sink := otlpdata.NewSink(signal)
	lent := &loan{claim: claim}
	defer lent.end()
	outcome, err := request.Decode(sink, otlpdecode.Budget{Reserve: lent.reserve, ForPdata: true})
	if err != nil || outcome.Records == 0 {
		return outcome, err
	}
	budget := rows.Budget{Reserve: lent.reserve, Estimate: lent.last, Body: int64(request.WireSize())}
	return outcome, pipeline.Consume(writepath.WithBudget(ctx, budget), sink.Request)
}

// loan is a claim that a pipeline may use until the request ends, after which nobody would release it. mu guards all of it.
type loan struct {
	mu    sync.Mutex
	claim *admission.Claim
	last  int64
}

func (l *loan) reserve(total int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.claim == nil {
		return nil
	}
	l.last = total
	return l.claim.Reserve(total)
}

func (l *loan) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.claim = nil
}

// deliverRows sends an empty request down the pipeline, so that the Collector still routes it, and the true one in its context.
func deliverRows(ctx context.Context, pipeline Pipeline, p *payload) (otlpdecode.Outcome, error) {
	if p.Records() == 0 { // or the exporter would log a sender's mistake as its own failure
		return deliverPdata(ctx, pipeline, p.signal, p.Request, p.claim)
	}
	err := pipeline.Consume(writepath.WithPayload(ctx, p), otlpdata.Empty(p.signal))
	switch {
	case err == nil && !p.built:
		return p.outcome, errs.Internal.Wrap(errors.New("the pipeline did not take the request"))
	case !p.built:
		return otlpdecode.Outcome{Records: p.Records()}, err
	default:
		return p.outcome, err
	}
}

// payload is a request that is decoded straight into rows.
type payload struct {
	Request
	signal otlpdata.Signal
	claim  *admission.Claim

	// built is set once a writer has taken it, and decoded if that read it to its end.
	built, decoded bool
	outcome        otlpdecode.Outcome
}

// Records leaves out those that were rejected, once that is known.
func (p *payload) Records() int {
	if p.decoded {
		return p.outcome.Records
	}
	return p.Request.Records()
}

func (p *payload) Build(builder *rows.Builder, arrival time.Time) (batch *rows.Batch, err error) {
	p.built = true
	builder.Begin(pdatarows.TableOf(p.signal), arrival)
	builder.Charge(rows.Budget{Reserve: p.claim.Reserve, Body: int64(p.WireSize())})
	p.outcome, err = p.Decode(builder, otlpdecode.Budget{Reserve: builder.Estimate})
	batch = builder.Finish()
	err = cmp.Or(err, builder.EndCharge())
	p.decoded = err == nil
	return batch, err
}

func (s *Server) beginReport(ctx context.Context, signal otlpdata.Signal) (context.Context, func(records int, err error)) {
	const format = "protobuf"
	begin, end := s.Report.StartTracesOp, s.Report.EndTracesOp
	switch signal {
	case otlpdata.Logs:
		begin, end = s.Report.StartLogsOp, s.Report.EndLogsOp
	case otlpdata.Metrics:
		begin, end = s.Report.StartMetricsOp, s.Report.EndMetricsOp
	}
	ctx = begin(ctx)
	return ctx, func(records int, err error) { end(ctx, format, records, err) }
}

func errNoPipeline(signal otlpdata.Signal) error {
	return senders.NoPipeline.Wrap(errs.NotFound.Errorf("this receiver is in no pipeline of %s; add one under service::pipelines", signal))
}
