package explore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/query/pagescan"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Log is one log record.
type Log struct {
	Cursor         string          `json:"cursor" doc:"Names this record, whatever happens to the files"`
	IngestID       int64           `json:"ingest_id,string"`
	Time           time.Time       `json:"time"`
	Service        string          `json:"service"`
	Level          string          `json:"level,omitempty"`
	SeverityNumber int32           `json:"severity_number,omitempty"`
	SeverityText   string          `json:"severity_text,omitempty"`
	Body           *string         `json:"body" nullable:"true" doc:"A string as it is, anything else as JSON"`
	BodyType       string          `json:"body_type,omitempty"`
	BodyTruncated  bool            `json:"body_truncated,omitempty" doc:"The body was cut at 65,536 characters; SQL has all of it"`
	EventName      string          `json:"event_name,omitempty"`
	TraceID        string          `json:"trace_id,omitempty"`
	SpanID         string          `json:"span_id,omitempty"`
	ScopeName      string          `json:"scope_name,omitempty"`
	Attributes     json.RawMessage `json:"attributes"`
	Resource       json.RawMessage `json:"resource"`

	place place
	size  int
}

const logColumns = `epoch_us(time) AS micros, time_nanos, ingest_id, service, coalesce(level, ''), severity_number, severity_text,
	left(body, 65536), coalesce(body_type, ''), coalesce(length(body) > 65536, false), event_name, coalesce(trace_id, ''), coalesce(span_id, ''),
	scope_name, attributes::VARCHAR, resource::VARCHAR,
	strlen(left(coalesce(body, ''), 65536)) + strlen(attributes::VARCHAR) + strlen(resource::VARCHAR) AS size`

var (
	logs             = schema.Logs
	storedLogColumns = []*schema.Column{
		logs.Time, logs.TimeNanos, logs.IngestID, logs.Service, logs.Level, logs.SeverityNumber, logs.SeverityText, logs.Body, logs.BodyType,
		logs.EventName, logs.TraceID, logs.SpanID, logs.ScopeName, logs.Attributes, logs.Resource,
	}
)

// logOf is logColumns in Go.
func logOf(row rows.Row) Log {
	l := Log{
		place:   place{row.Word(logs.Time), row.Word(logs.TimeNanos), row.Word(logs.IngestID)},
		Service: row.View(logs.Service), Level: row.View(logs.Level), SeverityNumber: int32(row.Word(logs.SeverityNumber)), SeverityText: row.View(logs.SeverityText),
		BodyType: row.View(logs.BodyType), EventName: row.View(logs.EventName), TraceID: row.View(logs.TraceID), SpanID: row.View(logs.SpanID),
		ScopeName: row.View(logs.ScopeName), Attributes: json.RawMessage(row.View(logs.Attributes)), Resource: json.RawMessage(row.View(logs.Resource)),
	}
	body := row.View(logs.Body)
	if characters := 0; len(body) > maxBodyCharacters {
		for at := range body {
			characters++
			if characters > maxBodyCharacters {
				body, l.BodyTruncated = body[:at], true
				break
			}
		}
	}
	l.size = len(body) + len(l.Attributes) + len(l.Resource)
	if row.Has(logs.Body) {
		l.Body = &body
	}
	return l.finished()
}

const maxBodyCharacters = 65536

// maxPageBytes ends a page of huge logs early.
const maxPageBytes = 8 << 20

// pageSQL selects a page and the log after it, which shows that there are more.
func pageSQL(order string, limit int) string {
	return fmt.Sprintf(`FROM (FROM scanned ORDER BY %s LIMIT %d)
		QUALIFY coalesce(sum(size) OVER (ORDER BY %[1]s ROWS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING), 0) < %[3]d ORDER BY %[1]s`, order, limit+1, maxPageBytes)
}

// pageLength is how many of the logs make a page. The one that fills it is its last.
func pageLength(found []Log, limit int) (n int) {
	for bytes := 0; n < min(limit, len(found)) && bytes < maxPageBytes; n++ {
		bytes += found[n].size
	}
	return n
}

func (l *Log) targets() []any {
	return []any{
		&l.place.micros, &l.place.nanos, &l.place.id, &l.Service, &l.Level, &l.SeverityNumber, &l.SeverityText, &l.Body, &l.BodyType, &l.BodyTruncated,
		&l.EventName, &l.TraceID, &l.SpanID, &l.ScopeName, (*[]byte)(&l.Attributes), (*[]byte)(&l.Resource), &l.size,
	}
}

func (l Log) finished() Log {
	l.Cursor, l.IngestID, l.Time = l.place.String(), l.place.id, timeOf(l.place.micros, l.place.nanos)
	return l
}

// place is a log's place in the one order of all logs.
type place struct{ micros, nanos, id int64 }

const placeFormat = "%d-%d-%d"

func (p place) String() string { return fmt.Sprintf(placeFormat, p.micros, p.nanos, p.id) }

func parsePlace(text string) (p place, err error) {
	if _, err := fmt.Sscanf(text, placeFormat, &p.micros, &p.nanos, &p.id); err != nil || p.String() != text || p.micros < 0 || timeOf(p.micros, 0).Year() > lastYear {
		return p, badParam("cursor", "%q is not a cursor; use one from a reply as it is", text)
	}
	return p, nil
}

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.micros, other.micros), cmp.Compare(p.nanos, other.nanos), cmp.Compare(p.id, other.id))
}

// beyond narrows a scan to the logs that come after this one, going back in time or forwards.
func (p place) beyond(scan plan.Scan, newestFirst bool) plan.Scan {
	op := ">"
	if newestFirst {
		op, scan.Times.To = "<", min(scan.Times.To, p.micros)
	} else {
		scan.Times.From = max(scan.Times.From, p.micros)
	}
	scan.Where = plan.And{scan.Where, plan.RawSQL(fmt.Sprintf("(epoch_us(time), time_nanos::BIGINT, ingest_id) %s (%d::BIGINT, %d::BIGINT, %d::BIGINT)", op, p.micros, p.nanos, p.id))}
	return scan
}

// firstLogs reads files until it has the first limit logs in the order, and reports whether there are more.
func (r reader) firstLogs(ctx context.Context, scan plan.Scan, newestFirst bool, limit int) (found []Log, more bool, err error) {
	first, err := pagescan.FirstLogs(ctx, r.Reader, scan, newestFirst, limit+1, storedLogColumns)
	if errors.Is(err, pagescan.ErrDeclined) {
		return r.firstLogsBySQL(ctx, scan, newestFirst, limit)
	} else if err != nil {
		return nil, false, err
	}
	found = make([]Log, len(first.Rows))
	for i, index := range first.Rows {
		found[i] = logOf(rows.Row{Batch: first.Batch, Index: index})
	}
	n := pageLength(found, limit)
	return found[:n], len(found) > n, nil
}

func (r reader) firstLogsBySQL(ctx context.Context, scan plan.Scan, newestFirst bool, limit int) (found []Log, more bool, err error) {
	direction, sign := "ASC", 1
	if newestFirst {
		direction, sign = "DESC", -1
	}
	scan.Columns, found = plan.Fixed(logColumns), []Log{}
	err = r.InWaves(ctx, scan, newestFirst, func(wave string) (catalog.TimeRange, error) {
		var l Log
		query := pageSQL(fmt.Sprintf("micros %s, time_nanos %[1]s, ingest_id %[1]s", direction), limit)
		err := r.overSelect(ctx, wave, query, l.targets(), func() { found = append(found, l.finished()) })
		slices.SortFunc(found, func(a, b Log) int { return sign * a.place.compare(b.place) })
		still := catalog.AllTime
		n := pageLength(found, limit)
		more = len(found) > n
		if more {
			found = found[:n+1]
			if newestFirst {
				still.From = found[n].place.micros
			} else {
				still.To = found[n].place.micros
			}
		}
		return still, err
	})
	return found[:pageLength(found, limit)], more, err
}

// LogSearch asks for a page of logs.
type LogSearch struct {
	Selection
	Order  string `query:"order" json:"order,omitempty" enum:"newest,oldest" doc:"Which come first; by default the newest"`
	Limit  int    `query:"limit" json:"limit,omitempty" doc:"By default 100, and at most 1,000. A page also ends at 8 MiB"`
	Cursor string `query:"cursor" json:"cursor,omitempty" doc:"Go on after this record"`
}

// LogPage is its answer.
type LogPage struct {
	Period
	Logs      []Log  `json:"logs"`
	Next      string `json:"next_cursor,omitempty" doc:"Absent on the last page"`
	TailAfter string `json:"tail_after" doc:"A tail from here has every record that came too late for this page, and none that did not"`
	Cost      Cost   `json:"stats"`
}

const maxLogs = 1000

// SearchLogs finds logs in the order of their times.
func (e *Explorer) SearchLogs(ctx context.Context, q LogSearch) (page LogPage, err error) {
	scan, period, err := q.scan(schema.Logs.Table)
	limit, limitErr := bounded("limit", q.Limit, 100, maxLogs)
	if err := cmp.Or(err, limitErr); err != nil {
		return page, err
	}
	newestFirst := q.Order != "oldest"
	if q.Cursor != "" {
		after, err := parsePlace(q.Cursor)
		if err != nil {
			return page, err
		}
		scan = after.beyond(scan, newestFirst)
	}
	// One writer's ids are in order, so those after this one are left to the tail, whichever snapshot is read.
	lastID, err := e.lake.LastArrival(ctx, catalog.AllTime.To)
	if err != nil {
		return page, err
	}
	err = e.read(ctx, &page.Cost, func(r reader) (err error) {
		if !e.lake.IsShared() {
			late := plan.CompareInteger{Column: logs.IngestID, Op: filter.Greater, Integer: lastID}
			scan.Where = plan.And{scan.Where, plan.Not{Part: late}}
		} else if lastID, err = e.lake.LastArrival(ctx, r.Session.Snapshot.ID); err != nil {
			return err
		}
		page.Period, page.TailAfter = period, strconv.FormatInt(lastID, 10)
		var more bool
		page.Logs, more, err = r.firstLogs(ctx, scan, newestFirst, limit)
		if more {
			page.Next = page.Logs[len(page.Logs)-1].Cursor
		}
		return err
	})
	return page, err
}

// Surroundings asks for the lines around a log.
type Surroundings struct {
	Cursor string `query:"cursor" json:"cursor" required:"true"`
	Lines  int    `query:"lines" json:"lines,omitempty" doc:"On each side, within a day; by default 25, and at most 500"`
	Scope  string `query:"scope" json:"scope,omitempty" enum:"resource,service,all" doc:"Whose lines; by default those of the same resource, which is one process"`
}

// LogContext is its answer, oldest first.
type LogContext struct {
	Before []Log `json:"before"`
	Log    Log   `json:"log"`
	After  []Log `json:"after"`
	Cost   Cost  `json:"stats"`
}

// SurroundingLogs finds them.
func (e *Explorer) SurroundingLogs(ctx context.Context, q Surroundings) (around LogContext, err error) {
	at, err := parsePlace(q.Cursor)
	lines, linesErr := bounded("lines", q.Lines, 25, 500)
	if err := cmp.Or(err, linesErr); err != nil {
		return around, err
	}
	t, day := schema.Logs, (24 * time.Hour).Microseconds()
	err = e.read(ctx, &around.Cost, func(r reader) error {
		scan := plan.Scan{Table: t.Table, Times: catalog.TimeRange{From: at.micros, To: at.micros}, Where: plan.RawSQL(fmt.Sprint("ingest_id = ", at.id))}
		itself, _, err := r.firstLogs(ctx, scan, true, 1)
		if err != nil || len(itself) == 0 {
			return cmp.Or(err, errs.NotFound.Errorf("the log %s was not found; retention may have removed it", q.Cursor))
		}
		around.Log, scan.Times = itself[0], catalog.TimeRange{From: at.micros - day, To: at.micros + day}
		scan.Where = equals(t.Service, around.Log.Service)
		switch q.Scope {
		case "all":
			scan.Where = plan.And{}
		case "", "resource":
			scan.Where = plan.And{scan.Where, plan.RawSQL("resource::VARCHAR = " + plan.Literal(string(around.Log.Resource)))}
		}
		var afterErr error
		around.Before, _, err = r.firstLogs(ctx, at.beyond(scan, true), true, lines)
		around.After, _, afterErr = r.firstLogs(ctx, at.beyond(scan, false), false, lines)
		slices.Reverse(around.Before)
		return errors.Join(err, afterErr)
	})
	return around, err
}
