package receive

import (
	"context"
	"strings"

	"github.com/tarnhq/tarn/internal/ingest/senders"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
)

// withServices is a Request that can say whose a part of it is. The problems of any other are listed under its address.
type withServices interface {
	// ServiceAt takes the path of a Problem, or none for the whole request.
	ServiceAt(path string) string
}

// tellSenders reports what the writer cannot see of a request. A sound one costs a few comparisons.
func (s *Server) tellSenders(ctx context.Context, pipeline Pipeline, request Request, outcome otlpdecode.Outcome, err error) {
	if err != nil {
		senders.Refuse(ctx, s.subject(request, outcome.Records+outcome.Rejected, nil), err)
		return
	}
	if len(outcome.Problems) > 0 {
		senders.Note(ctx, s.subject(request, outcome.Rejected, outcome.Problems), senders.Rejected, describe(outcome.Problems))
	}
	if len(outcome.Unknown) > 0 {
		senders.Note(ctx, s.subject(request, 0, outcome.Unknown), senders.UnknownFields, describe(outcome.Unknown))
	}
	switch {
	case outcome.Records == 0:
		senders.Note(ctx, s.subject(request, 0, nil), senders.Empty, "")
	case !pipeline.Direct && pipeline.StoresAtOnce && !senders.ReachedWriter(ctx):
		senders.Note(ctx, s.subject(request, outcome.Records, nil), senders.Dropped, "")
	}
}

// subject names a service if all the problems lie in it, or, where there are none, the whole request.
func (s *Server) subject(request Request, records int, problems []otlpdecode.Problem) senders.Subject {
	unnamed := senders.Subject{Records: records}
	named, canName := request.(withServices)
	if !canName {
		return unnamed
	}
	if len(problems) == 0 {
		problems = []otlpdecode.Problem{{}}
	}
	service := named.ServiceAt(problems[0].Path)
	for _, problem := range problems[1:] {
		if named.ServiceAt(problem.Path) != service {
			return unnamed
		}
	}
	if service == "" {
		return unnamed
	}
	return senders.Subject{Tenant: s.DefaultTenant, Service: service, Records: records}
}

func describe(problems []otlpdecode.Problem) string {
	texts := make([]string, len(problems))
	for i, problem := range problems {
		texts[i] = problem.Error()
	}
	return strings.Join(texts, "; ")
}
