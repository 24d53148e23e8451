// Package explore answers the questions that people ask of spans and logs. The HTTP API and all else that
// queries use these functions. Their inputs are as people type them, and their types are the API's.
package explore

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/query/rollup"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Explorer is safe for concurrent use.
type Explorer struct {
	lake    *lake.Lake
	engine  *session.Engine
	planner *plan.Planner
	rollups func() (*rollup.Store, error)
	tenant  string
}

// New returns an explorer that must be given a tenant with For.
func New(l *lake.Lake, e *session.Engine, rollups func() (*rollup.Store, error)) *Explorer {
	return &Explorer{lake: l, engine: e, planner: plan.New(l), rollups: rollups}
}

// For returns an explorer that sees one tenant alone.
func (e *Explorer) For(tenant string) *Explorer {
	scoped := *e
	scoped.tenant = tenant
	return &scoped
}

// Cost is what a reply took.
type Cost struct {
	session.Stats
	ElapsedMillis float64 `json:"elapsed_ms"`
}

func (c *Cost) stop(started time.Time) {
	c.ElapsedMillis = float64(time.Since(started).Microseconds()) / 1000
}

// reader is one question's session, at one snapshot.
type reader struct{ *plan.Reader }

// read runs work in a session, and fills in its cost.
func (e *Explorer) read(ctx context.Context, cost *Cost, work func(reader) error) error {
	defer cost.stop(time.Now())
	session, err := e.engine.Pin(ctx, lake.Newest)
	if err != nil {
		return err
	}
	defer session.Close()
	r := reader{e.planner.NewReader(session, e.tenant)}
	if err = work(r); err == nil {
		err = session.Snapshot.Confirm(ctx)
	}
	cost.Stats = r.Stats()
	if mistake, inFilter := errors.AsType[*filter.Error](err); inFilter {
		return paramError("filter", mistake)
	}
	return session.Explain(ctx, err)
}

// each runs a query, and calls visit after it has scanned each row into the targets.
func each(ctx context.Context, conn *sql.Conn, query string, targets []any, visit func()) error {
	result, err := conn.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer result.Close()
	for result.Next() {
		if err := result.Scan(targets...); err != nil {
			return err
		}
		visit()
	}
	return result.Err()
}

// over runs a query whose rows come from a scan, under the name scanned.
func (r reader) over(ctx context.Context, scan plan.Scan, query string, targets []any, visit func()) error {
	scanned, err := r.Select(ctx, scan)
	if err != nil {
		return err
	}
	return r.overSelect(ctx, scanned, query, targets, visit)
}

func (r reader) overSelect(ctx context.Context, scanned, query string, targets []any, visit func()) error {
	return each(ctx, r.Session.Conn, "WITH scanned AS NOT MATERIALIZED ("+scanned+") FROM ("+query+")", targets, visit)
}

// equals is the condition that a text column has one value.
func equals(column *schema.Column, text string) plan.Condition {
	return plan.OneOf{Column: column, Texts: []string{text}}
}

func timeOf(micros, nanos int64) time.Time {
	return time.UnixMicro(micros).Add(time.Duration(nanos)).UTC()
}
