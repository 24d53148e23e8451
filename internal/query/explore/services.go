package explore

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tarnhq/tarn/internal/query/executor"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/query/rollup"
)

// Overview is every service that has spans or logs in a period.
type Overview struct {
	RolledUp
	Services  []Service `json:"services" doc:"By name"`
	Truncated bool      `json:"truncated" doc:"There are over 500"`
}

// Service is the requests that came into a service: its server and consumer spans, and its roots.
type Service struct {
	Name string `json:"name"`
	Figures
	Series    FigureSeries `json:"series"`
	Spans     int64        `json:"spans" doc:"Of every kind"`
	Logs      int64        `json:"logs"`
	ErrorLogs int64        `json:"error_logs"`
}

// Services gives the overview.
func (e *Explorer) Services(ctx context.Context, q OverviewRequest) (o Overview, err error) {
	o.Services = []Service{}
	err = e.readRollups(ctx, q, &o.RolledUp, func(conn *sql.Conn) error {
		var s Service
		totals := fmt.Sprintf(`SELECT service, sum(spans)::BIGINT AS spans, sum(logs)::BIGINT AS logs, sum(failed)::BIGINT FROM (
			SELECT service, count AS spans, 0 AS logs, 0 AS failed FROM %s UNION ALL SELECT service, 0, count, if(level IN ('error', 'fatal'), count, 0) FROM %s
			) GROUP BY 1 ORDER BY 2 DESC, 3 DESC, 1 LIMIT %d`, o.from(rollup.Spans), o.from(rollup.Logs), maxRolledUp+1)
		if err := executor.EachRow(ctx, conn, totals, []any{&s.Name, &s.Spans, &s.Logs, &s.ErrorLogs}, func() { o.Services = append(o.Services, s) }); err != nil {
			return err
		}
		o.Services, o.Truncated = firstOf(o.Services, maxRolledUp)
		requests, _, err := o.measure(ctx, conn, rollup.Spans, [3]string{"service", "''", "''"}, "entry")
		for i, service := range o.Services {
			o.Services[i].Series = o.emptySeries()
			at := slices.IndexFunc(requests, func(m *measured) bool { return m.key[0] == service.Name })
			if at >= 0 {
				o.Services[i].Figures = requests[at].total
				o.Services[i].Series = requests[at].series
			}
		}
		return err
	})
	slices.SortFunc(o.Services, func(a, b Service) int { return strings.Compare(a.Name, b.Name) })
	return o, err
}

// OperationsRequest asks for one service's operations.
type OperationsRequest struct {
	OverviewRequest
	Service string `query:"service" json:"service" required:"true"`
}

// OperationList is its answer.
type OperationList struct {
	RolledUp
	Operations []Operation `json:"operations" doc:"The most frequent first"`
	Truncated  bool        `json:"truncated" doc:"There are over 500"`
}

// Operation is a service's spans of one name and kind.
type Operation struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	Figures
	Series FigureSeries `json:"series"`
}

// Operations lists them.
func (e *Explorer) Operations(ctx context.Context, q OperationsRequest) (list OperationList, err error) {
	list.Operations = []Operation{}
	if q.Service == "" || !utf8.ValidString(q.Service) {
		return list, badParam("service", "it must be a service's name")
	}
	err = e.readRollups(ctx, q.OverviewRequest, &list.RolledUp, func(conn *sql.Conn) error {
		all, truncated, err := list.measure(ctx, conn, rollup.Spans, [3]string{"name", "kind", "''"}, "service = "+plan.Literal(q.Service))
		for _, m := range all {
			list.Operations = append(list.Operations, Operation{Name: m.key[0], Kind: m.key[1], Figures: m.total, Series: m.series})
		}
		list.Truncated = truncated
		return err
	})
	return list, err
}

// ServiceMap is who calls whom.
type ServiceMap struct {
	RolledUp
	Edges     []Edge `json:"edges" doc:"The most frequent first"`
	Truncated bool   `json:"truncated" doc:"There are over 500"`
}

// Edge is the calls from a service to another or to a database, or the messages to or from a queue.
type Edge struct {
	Kind   string `json:"kind" enum:"call,message,database,publish,consume" doc:"call and message join two services. The callee of database is one; the callee of publish and the caller of consume is a queue"`
	Caller string `json:"caller"`
	Callee string `json:"callee"`
	Figures
	Series FigureSeries `json:"series"`
}

// ServiceMap lists the edges.
func (e *Explorer) ServiceMap(ctx context.Context, q OverviewRequest) (m ServiceMap, err error) {
	m.Edges = []Edge{}
	err = e.readRollups(ctx, q, &m.RolledUp, func(conn *sql.Conn) error {
		all, truncated, err := m.measure(ctx, conn, rollup.Calls, [3]string{"kind", "caller", "callee"}, "true")
		for _, edge := range all {
			m.Edges = append(m.Edges, Edge{Kind: edge.key[0], Caller: edge.key[1], Callee: edge.key[2], Figures: edge.total, Series: edge.series})
		}
		m.Truncated = truncated
		return err
	})
	return m, err
}
