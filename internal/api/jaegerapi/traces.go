package jaegerapi

import (
	"context"
	"net/http"
	"slices"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/explore"
)

// maxTraceIDs is as many traces as a search can return.
const maxTraceIDs = 1000

var errNoTrace = errs.NotFound.Errorf("trace not found")

func getTrace(ctx context.Context, e *explore.Explorer, r *http.Request) (envelope, error) {
	ids, err := parseTraceIDs([]string{r.PathValue("traceID")})
	if err != nil {
		return envelope{}, err
	}
	reply, err := readTraces(ctx, e, ids)
	if len(reply.Errors) > 0 {
		return envelope{}, errNoTrace
	}
	return reply, err
}

func findTraces(ctx context.Context, e *explore.Explorer, r *http.Request) (envelope, error) {
	ids, err := parseTraceIDs(r.Form["traceID"])
	if err != nil {
		return envelope{}, err
	}
	if len(ids) == 0 {
		search, err := parseSearch(r.Form)
		if err != nil {
			return envelope{}, err
		}
		if ids, err = e.SearchTraceIDs(ctx, search); err != nil {
			return envelope{}, renamed(err, searchParams)
		}
	}
	return readTraces(ctx, e, ids)
}

func parseTraceIDs(texts []string) (ids []string, err error) {
	if len(texts) > maxTraceIDs {
		return nil, badParam("traceID", "there are %d, and the limit is %d", len(texts), maxTraceIDs)
	}
	for _, text := range texts {
		id, err := explore.ParseTraceID(text)
		if err != nil {
			return nil, renamed(err, map[string]string{"trace_id": "traceID"})
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// readTraces keeps the order of the ids, and lists an error for each that it cannot give.
func readTraces(ctx context.Context, e *explore.Explorer, ids []string) (reply envelope, err error) {
	found, err := e.TraceRows(ctx, ids)
	if err != nil {
		return reply, err
	}
	traces := make([]trace, 0, len(found))
	for _, id := range ids {
		if selection, exists := found[id]; exists {
			traces = append(traces, translate(selection))
		} else {
			reply.Errors = append(reply.Errors, failure{Message: errNoTrace.Error(), TraceID: id})
		}
	}
	reply.Data = traces
	return reply, nil
}
