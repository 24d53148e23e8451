// Package plan turns a filter into SQL over only the files, row groups and columns that it needs.
package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Reader plans one tenant's queries in one session, and counts the files that they read.
type Reader struct {
	*Planner
	Session *session.Session
	Tenant  string

	// read has the files that were read, and files how many each table has.
	read  map[int64]bool
	files map[*schema.Table]int
}

// NewReader begins counting.
func (p *Planner) NewReader(session *session.Session, tenant string) *Reader {
	return &Reader{Planner: p, Session: session, Tenant: tenant, read: map[int64]bool{}, files: map[*schema.Table]int{}}
}

// Stats counts each file of the tables scanned once.
func (r *Reader) Stats() session.Stats {
	stats := session.Stats{FilesRead: len(r.read), FilesSkipped: -len(r.read)}
	for _, n := range r.files {
		stats.FilesSkipped += n
	}
	return stats
}

func (r *Reader) find(ctx context.Context, table *schema.Table, times catalog.TimeRange) (catalog.Parts, error) {
	parts, skipped, err := r.Session.Find(ctx, r.Tenant, table, times)
	r.files[table] = len(parts.Files) + skipped
	return parts, err
}

// findFor first tries the scan's regular expressions, so that one which Go takes and DuckDB refuses fails whatever the files hold.
func (r *Reader) findFor(ctx context.Context, scan Scan) (catalog.Parts, error) {
	if err := r.Session.Connect(ctx); err != nil {
		return catalog.Parts{}, err
	}
	for _, pattern := range scan.Where.patterns {
		if _, err := r.Session.Conn.ExecContext(ctx, "SELECT regexp_matches('', "+Literal(pattern.Text)+")"); err != nil {
			return catalog.Parts{}, cmp.Or(ctx.Err(), filter.Mistake(pattern.Position, err.Error(), "use RE2's syntax"))
		}
	}
	return r.find(ctx, scan.Table, scan.Times)
}

// Scan is some rows of a table.
type Scan struct {
	Table *schema.Table
	Times catalog.TimeRange
	Where Condition
	// Columns is the select list for the files of one layout.
	Columns func(Source) string
}

// Fixed is a select list that names no attribute.
func Fixed(list string) func(Source) string { return func(Source) string { return list } }

// Select returns a SELECT of all the scan's rows, which can be run until the next scan.
func (r *Reader) Select(ctx context.Context, scan Scan) (string, error) {
	parts, err := r.findFor(ctx, scan)
	if err != nil {
		return "", err
	}
	query, _, err := r.selectParts(ctx, scan, parts)
	return query, err
}

// selectParts has one branch for each set of files that need the same SQL.
func (r *Reader) selectParts(ctx context.Context, scan Scan, parts catalog.Parts) (query string, hasRows bool, err error) {
	branchFor := func(layout func() datafile.Layout, extra string) session.Branch {
		s := Source{scan.Table, layout}
		return session.Branch{Columns: scan.Columns(s), Where: between(scan.Times) + extra + " AND " + scan.Where.SQL(s)}
	}
	var branches []session.Branch
	places := map[[2]string]int{}
	for i, candidates := range r.rowsOfEach(parts.Files, func(file catalog.File) intervals.Set { return r.candidates(ctx, file, scan.Where) }) {
		if len(candidates) == 0 {
			continue
		}
		file := parts.Files[i]
		r.read[file.ID] = true
		b := branchFor(func() datafile.Layout { return r.factsOf(ctx, file).Layout }, onlyRows(candidates, file.Rows))
		place, known := places[[2]string{b.Columns, b.Where}]
		if !known {
			place, places[[2]string{b.Columns, b.Where}], branches = len(branches), len(branches), append(branches, b)
		}
		branches[place].Files = append(branches[place].Files, file)
	}
	selects, err := r.Session.SelectFiles(ctx, branches...)
	if err != nil {
		return "", false, err
	}
	hasRows = len(branches)+len(parts.Slices) > 0
	if len(parts.Slices) > 0 || !hasRows {
		inlined, err := r.Session.SelectSlices(ctx, parts)
		if err != nil {
			return "", false, err
		}
		b := branchFor(func() datafile.Layout { return datafile.Layout{} }, "")
		selects = append(selects, "SELECT "+b.Columns+" FROM ("+inlined+") WHERE "+b.Where)
	}
	return strings.Join(selects, " UNION ALL "), hasRows, ctx.Err()
}

// lastMicro is in the year 9999, after any stored time and within DuckDB's.
const lastMicro = 253402300799_000000

func between(times catalog.TimeRange) string {
	return fmt.Sprintf("time BETWEEN make_timestamptz(%d) AND make_timestamptz(%d)", min(max(times.From, 0), lastMicro), max(min(times.To, lastMicro), -1))
}

// onlyRows lets DuckDB skip row groups. A branch of its own costs more than it saves if few are skipped.
func onlyRows(candidates intervals.Set, rowCount int64) string {
	if candidates.Len() > rowCount/2 {
		return ""
	}
	spans := make([]string, len(candidates))
	for i, span := range candidates {
		spans[i] = fmt.Sprintf("file_row_number BETWEEN %d AND %d", span.From, span.To)
	}
	return " AND (" + strings.Join(spans, " OR ") + ")"
}

// firstWaveRows is about what DuckDB scans in the time that it takes to plan a query.
const firstWaveRows = 100_000

// InWaves offers a scan to visit in growing parts, the newest files first or else the oldest.
// visit returns the times that can still matter, so that the scan stops when it has its limit.
func (r *Reader) InWaves(ctx context.Context, scan Scan, newestFirst bool, visit func(query string) (catalog.TimeRange, error)) error {
	rest, err := r.findFor(ctx, scan)
	if err != nil {
		return err
	}
	slices.SortStableFunc(rest.Files, func(a, b catalog.File) int {
		if newestFirst {
			return cmp.Compare(b.MaxTime, a.MaxTime)
		}
		return cmp.Compare(a.MinTime, b.MinTime)
	})
	for budget := int64(firstWaveRows); !rest.Empty(); budget *= 4 {
		n := 0
		for rowCount := int64(0); n < len(rest.Files) && (n == 0 || rowCount+rest.Files[n].Rows <= budget); n++ {
			rowCount += rest.Files[n].Rows
		}
		query, hasRows, err := r.selectParts(ctx, scan, catalog.Parts{Table: rest.Table, Files: rest.Files[:n], Slices: rest.Slices})
		rest.Files, rest.Slices = rest.Files[n:], nil
		if err == nil && hasRows {
			var still catalog.TimeRange
			still, err = visit(query)
			scan.Times = catalog.TimeRange{From: max(scan.Times.From, still.From), To: min(scan.Times.To, still.To)}
			rest = rest.Within(scan.Times)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
