package tools

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/query/explore"
)

type figures struct {
	Requests  int64  `json:"requests"`
	Errors    int64  `json:"errors"`
	ErrorRate figure `json:"error_rate"`
	P50       figure `json:"p50_ms"`
	P95       figure `json:"p95_ms"`
	P99       figure `json:"p99_ms"`
}

func figuresOf(f explore.Figures) figures {
	return figures{f.Count, f.Errors, figure(f.ErrorRate), millis(f.P50Ns), millis(f.P95Ns), millis(f.P99Ns)}
}

func worstFirst(a, b figures) int {
	return cmp.Or(cmp.Compare(b.Errors, a.Errors), cmp.Compare(b.P95, a.P95))
}

type trend struct {
	Requests []int64  `json:"requests"`
	Errors   []int64  `json:"errors"`
	P95      []figure `json:"p95_ms"`
}

// workload is a service, or one of its operations.
type workload struct {
	Name string `json:"name"`
	Kind string `json:"kind,omitempty"`
	figures
	ErrorLogs int64 `json:"error_logs,omitempty"`
	Trend     trend `json:"trend"`
}

func workloadOf(name, kind string, f explore.Figures, s explore.FigureSeries, errorLogs int64) workload {
	return workload{name, kind, figuresOf(f), errorLogs, trend{s.Count, s.Errors, each(s.P95Ns, millis)}}
}

type overviewArguments struct {
	explore.Window
	Service string `json:"service,omitempty" doc:"Gives this service's operations in place of all services"`
}

var overviewTool = definition[overviewArguments]{
	name: "service_overview", title: "Service overview",
	description: "Start here. Requests, errors and latency of every service, or of one service's operations, with a trend that shows when they changed. Those with the most errors come first.",
	run: func(ctx context.Context, b *Toolbox, in overviewArguments, r *report) error {
		step, err := chooseStep(in.Window, "")
		if err != nil {
			return err
		}
		q := explore.OverviewRequest{Window: in.Window, Step: step.String()}
		if in.Service != "" {
			found, err := b.explorer(ctx).Operations(ctx, explore.OperationsRequest{OverviewRequest: q, Service: in.Service})
			if err != nil {
				return err
			}
			r.setPeriod(found.Period, "/services/"+url.PathEscape(in.Service))
			r.workloads("operations", found.RolledUp, found.Truncated, each(found.Operations, func(o explore.Operation) workload {
				return workloadOf(o.Name, o.Kind, o.Figures, o.Series, 0)
			}))
			return nil
		}
		found, err := b.explorer(ctx).Services(ctx, q)
		if err != nil {
			return err
		}
		r.setPeriod(found.Period, "/")
		r.workloads("services", found.RolledUp, found.Truncated, each(found.Services, func(s explore.Service) workload {
			return workloadOf(s.Name, "", s.Figures, s.Series, s.ErrorLogs)
		}))
		return nil
	},
}.tool()

func (r *report) workloads(name string, from explore.RolledUp, more bool, rows []workload) {
	slices.SortStableFunc(rows, func(a, b workload) int { return worstFirst(a.figures, b.figures) })
	r.set("trend_times", from.Times)
	list(r, name, rows, more, "They have the most errors; aggregate can list the others.")
	r.noteRollups(from, len(rows))
}

func (r *report) noteRollups(from explore.RolledUp, found int) {
	r.noteIfEmpty(found)
	if reach := from.Rollups.Reach; reach.IsZero() {
		r.note("These figures have not been computed yet; aggregate reads the spans themselves.")
	} else if reach.Before(from.To) {
		r.note("Nothing after %s is counted yet.", reach.UTC().Format(time.RFC3339))
	}
	if since := from.Rollups.From; since.After(from.From) {
		r.note("Counts before %s are still being computed.", since.UTC().Format(time.RFC3339))
	}
}

type mapArguments struct {
	explore.Window
	Service string `json:"service,omitempty" doc:"Only the calls from or to this service"`
}

type edge struct {
	Caller string `json:"caller"`
	Callee string `json:"callee"`
	Kind   string `json:"kind"`
	figures
}

var mapTool = definition[mapArguments]{
	name: "service_map", title: "Service map",
	description: "Who calls whom: services, databases and queues, with the errors and latency of each edge. Use it to follow a problem to a dependency.",
	run: func(ctx context.Context, b *Toolbox, in mapArguments, r *report) error {
		step, err := chooseStep(in.Window, "")
		if err != nil {
			return err
		}
		found, err := b.explorer(ctx).ServiceMap(ctx, explore.OverviewRequest{Window: in.Window, Step: step.String()})
		if err != nil {
			return err
		}
		edges := each(found.Edges, func(e explore.Edge) edge { return edge{e.Caller, e.Callee, e.Kind, figuresOf(e.Figures)} })
		edges = slices.DeleteFunc(edges, func(e edge) bool { return in.Service != "" && in.Service != e.Caller && in.Service != e.Callee })
		slices.SortStableFunc(edges, func(a, b edge) int { return worstFirst(a.figures, b.figures) })
		r.setPeriod(found.Period, "/map", "service", in.Service)
		list(r, "edges", edges, found.Truncated, "They have the most errors; name a service to see its own.")
		r.noteRollups(found.RolledUp, len(edges))
		return nil
	},
}.tool()
