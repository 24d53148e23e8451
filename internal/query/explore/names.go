package explore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/query/executor"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/query/rollup"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

const (
	// MaxNames bounds a list of names. The first in order stay.
	MaxNames = 10_000
	// maxNameScans is where one scan of many ranges of time becomes cheaper than a scan of each.
	maxNameScans = 8
)

// OperationName is what tells a service's operations apart.
type OperationName struct{ Name, Kind string }

// ServiceNames lists, in order, the services that have had a span at any time.
func (e *Explorer) ServiceNames(ctx context.Context) (names []string, truncated bool, err error) {
	found, truncated, err := e.distinctNames(ctx, "service, '' AS kind", "true", plan.And{})
	for _, service := range found {
		names = append(names, service.Name)
	}
	return names, truncated, err
}

// OperationNames lists, by name and then kind, the operations that a service has had at any time.
func (e *Explorer) OperationNames(ctx context.Context, service string) (names []OperationName, truncated bool, err error) {
	if service == "" || !utf8.ValidString(service) {
		return nil, false, badParam("service", "it must be a service's name")
	}
	return e.distinctNames(ctx, "name, kind", "service = "+plan.Literal(service), equals(spans.Service, service))
}

// distinctNames reads two columns from the rollup, and from the spans that it has not counted yet.
// ofRollup and ofSpans are the same condition, for each of the two.
func (e *Explorer) distinctNames(ctx context.Context, columns, ofRollup string, ofSpans plan.Condition) ([]OperationName, bool, error) {
	var name OperationName
	found := map[OperationName]bool{}
	targets := []any{&name.Name, &name.Kind}
	keep := func() { found[name] = true }
	first := fmt.Sprint(" ORDER BY ALL LIMIT ", MaxNames+1)

	// Without a store, the coverage stays empty and every span is read.
	var coverage rollup.Coverage
	if store, absent := e.rollups(); absent == nil {
		var err error
		coverage, err = store.Read(ctx, func(conn *sql.Conn) error {
			query := fmt.Sprintf("SELECT DISTINCT %s FROM %s WHERE tenant = %s AND %s", columns, rollup.Spans.Hours(), plan.Literal(e.tenant), ofRollup)
			return executor.EachRow(ctx, conn, query+first, targets, keep)
		})
		if errors.Is(err, rollup.ErrUnavailable) {
			coverage = rollup.Coverage{}
		} else if err != nil {
			return nil, false, err
		}
	}
	uncovered, err := e.uncoveredSpanTimes(ctx, coverage)
	if err != nil {
		return nil, false, err
	}
	err = e.read(ctx, &Cost{}, func(v view) error {
		for _, times := range uncovered {
			err := v.query(ctx, executor.Query{
				Scan:    plan.Scan{Table: spans.Table, Times: times, Where: ofSpans},
				Columns: plan.Fixed(columns),
				SQL:     "SELECT DISTINCT * FROM scanned" + first,
				Targets: targets,
				Visit:   keep,
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	names := slices.SortedFunc(maps.Keys(found), func(a, b OperationName) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Kind, b.Kind))
	})
	names, truncated := firstOf(names, MaxNames)
	return names, truncated, err
}

// uncoveredSpanTimes is the times at which there can be spans that the rollups have not counted.
func (e *Explorer) uncoveredSpanTimes(ctx context.Context, coverage rollup.Coverage) (intervals.Set, error) {
	if coverage.Reach.IsZero() {
		return intervals.Set{catalog.AllTime}, nil
	}
	table, _, err := e.lake.Table(ctx, e.tenant, spans.Table)
	if err != nil {
		return nil, err
	}
	// A span that was flushed since the last pass can be of any time.
	changes, err := e.lake.DirtyAfter(ctx, coverage.Cursor)
	if err != nil {
		return nil, err
	}
	var past []intervals.Span
	for _, change := range changes {
		if change.TableID == table.ID && !change.Removed {
			past = append(past, change.Times...)
		}
	}
	if !coverage.From.IsZero() {
		past = append(past, intervals.Span{To: coverage.From.UnixMicro()})
	}
	reach := coverage.Reach.UnixMicro()
	times := intervals.Of(past...).Within(intervals.Span{To: reach - 1})
	if len(times) > maxNameScans {
		times = intervals.Set{times.Hull()}
	}
	return append(times, intervals.Span{From: reach, To: catalog.AllTime.To}), nil
}
