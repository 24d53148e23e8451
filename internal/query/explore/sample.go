package explore

import (
	"context"
	"fmt"
	"iter"
	"math"
	"strings"

	"github.com/tarnhq/tarn/internal/query/executor"
	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// sampled is the fields of one row that have few values.
type sampled struct {
	table                         *schema.Table
	traceID, attributes, resource string
	columns                       []string // in the order of categorical
}

// maxSampledBytes keeps a row with a huge attribute out of a sample, where a few would exhaust memory.
const maxSampledBytes = 16 << 10

// categorical are the columns that have few values. The service comes first.
var categorical = map[*schema.Table][]*schema.Column{
	spans.Table: {spans.Service, spans.Name, spans.Kind, spans.Status, spans.ScopeName},
	logs.Table:  {logs.Service, logs.Level, logs.EventName, logs.ScopeName},
}

func sampledColumns(table *schema.Table) string {
	list := []string{"coalesce(trace_id, '') AS trace_id"}
	for _, c := range []*schema.Column{table.Attributes, table.Resource} {
		list = append(list, fmt.Sprintf("if(strlen(%s) <= %d, %[1]s::VARCHAR, '{}')", c.Name, maxSampledBytes))
	}
	for _, c := range categorical[table] {
		list = append(list, "coalesce("+c.Name+", '')")
	}
	return strings.Join(list, ", ")
}

func newSampled(table *schema.Table) (*sampled, []any) {
	s := &sampled{table: table, columns: make([]string, len(categorical[table]))}
	targets := []any{&s.traceID, &s.attributes, &s.resource}
	for i := range s.columns {
		targets = append(targets, &s.columns[i])
	}
	return s, targets
}

// rowHashSQL is a row's random number, which depends on its content and not on the files.
func rowHashSQL(table *schema.Table) string {
	if table == logs.Table {
		return "hash(ingest_id)"
	}
	return "hash(trace_id, span_id, time, time_nanos, name)"
}

// thin counts a scan's rows, and narrows it to about size of them.
func (v view) thin(ctx context.Context, scan plan.Scan, size int) (_ plan.Scan, total int64, err error) {
	err = v.query(ctx, executor.Query{Scan: scan, Columns: plan.Fixed("1"), SQL: "SELECT count(*) FROM scanned", Targets: []any{&total}})
	if total > int64(size) {
		threshold := math.MaxUint64 / uint64(total) * uint64(size)
		scan.Where = plan.And{plan.RawSQL(fmt.Sprintf("%s < %d", rowHashSQL(scan.Table), threshold)), scan.Where}
	}
	return scan, total, err
}

// sample visits up to size rows of a scan, those with the lowest hashes, and counts them all.
func (v view) sample(ctx context.Context, scan plan.Scan, size int, visit func(*sampled)) (total int64, err error) {
	scan, total, err = v.thin(ctx, scan, 2*size)
	if err != nil || total == 0 {
		return total, err
	}
	row, targets := newSampled(scan.Table)
	return total, v.query(ctx, executor.Query{
		Scan:    scan,
		Columns: plan.Fixed(rowHashSQL(scan.Table) + " AS row_hash, " + sampledColumns(scan.Table)),
		SQL:     fmt.Sprint("SELECT * EXCLUDE (row_hash) FROM (FROM scanned ORDER BY ALL LIMIT ", size, ")"),
		Targets: targets,
		Visit:   func() { visit(row) },
	})
}

// fields yields each key with its value as text. A key of the record hides the resource's.
func (s *sampled) fields() iter.Seq2[filter.Key, string] {
	return func(yield func(filter.Key, string) bool) {
		for i, c := range categorical[s.table] {
			if s.columns[i] != "" && !yield(filter.Key{Name: c.Name}, s.columns[i]) {
				return
			}
		}
		own := map[string]bool{"service.name": true} // the column says the same
		for _, object := range []string{s.attributes, s.resource} {
			for key, value := range rows.Members(object) {
				if own[key] {
					continue
				}
				own[key] = true
				if value != "null" && !yield(plan.AttributeKey(s.table, rows.UnescapeJSON(key)), unquote(value)) {
					return
				}
			}
		}
	}
}

func unquote(value string) string {
	if value[0] != '"' {
		return value
	}
	return rows.UnescapeJSON(value[1 : len(value)-1])
}
