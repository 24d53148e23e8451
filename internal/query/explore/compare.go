package explore

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/query/executor"
	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// CompareRequest asks what sets some rows apart from the rest of a selection.
type CompareRequest struct {
	OfSignal
	Chosen     string `query:"selection" json:"selection,omitempty" doc:"A filter that picks the odd ones among the rows, such as duration>1s. The baseline is all the others"`
	ChosenFrom string `query:"selection_from" json:"selection_from,omitempty" doc:"Picks them by time, alone or with the filter"`
	ChosenTo   string `query:"selection_to" json:"selection_to,omitempty"`
	Baseline   string `query:"baseline" json:"baseline,omitempty" doc:"A filter that narrows the baseline"`
	Across     string `query:"across" json:"across,omitempty" enum:"rows,traces" doc:"With traces, all spans of the rows' traces are compared, which finds a cause in another service"`
	Limit      int    `query:"limit" json:"limit,omitempty" doc:"By default 20, and at most 200"`
}

// Comparison is its answer.
type Comparison struct {
	Period
	SelectionCount int64        `json:"selection_count"`
	BaselineCount  int64        `json:"baseline_count"`
	Sampled        bool         `json:"sampled" doc:"The shares are of samples"`
	Differences    []Difference `json:"differences" doc:"The values that are more common in the selection, the most telling first"`
	Cost           Cost         `json:"stats"`
}

// Difference is one value of one key.
type Difference struct {
	Service        string  `json:"service,omitempty" doc:"Across traces, the service whose spans have it"`
	Key            string  `json:"key"`
	Value          string  `json:"value"`
	Filter         string  `json:"filter" doc:"Finds the rows that have it"`
	SelectionShare float64 `json:"selection_share"`
	BaselineShare  float64 `json:"baseline_share"`
	Score          float64 `json:"score" doc:"The correlation between having it and being selected, up to 1"`
	Outcome        bool    `json:"outcome" doc:"The key says how a request ended, which is a symptom. These come last"`
}

// trait is something that a row or a trace can have.
type trait struct {
	service string
	key     filter.Key
	value   string
}

// side is the selection or the baseline.
type side struct {
	total   int64
	sampled int
	having  map[trait]int
	// cut says that some traces had more spans than their share.
	cut bool
}

func (s side) isSample() bool { return s.cut || int64(s.sampled) < s.total }

func (s side) share(t trait) float64 { return float64(s.having[t]) / float64(s.sampled) }

const (
	sampleTraces = 1000
	// sampleSpans is shared out evenly, so that one huge trace cannot fill the sample.
	sampleSpans = 200_000
)

// Compare ranks the values that set a selection apart.
func (e *Explorer) Compare(ctx context.Context, q CompareRequest) (c Comparison, err error) {
	scan, period, err := q.scan()
	if err != nil {
		return c, err
	}
	chosen, chosenKeys, chosenErr := q.chosen(scan.Table, period)
	narrowed, baselineKeys, baselineErr := compileWithKeys(scan.Table, "baseline", q.Baseline)
	limit, limitErr := bounded("limit", q.Limit, 20, 200)
	if err := cmp.Or(chosenErr, baselineErr, limitErr); err != nil {
		return c, err
	}
	traitsOf := view.traitsOfRows
	if q.Across == "traces" {
		traitsOf = view.traitsOfTraces
	}
	selectionScan, baselineScan := scan, scan
	selectionScan.Where = plan.And{scan.Where, chosen}
	baselineScan.Where = plan.And{scan.Where, plan.Not{Part: chosen}, narrowed}
	var selection, baseline side
	err = e.read(ctx, &c.Cost, func(v view) (err error) {
		if selection, err = traitsOf(v, ctx, selectionScan); err != nil {
			return err
		}
		baseline, err = traitsOf(v, ctx, baselineScan)
		return err
	})
	c.Period = period
	c.SelectionCount = selection.total
	c.BaselineCount = baseline.total
	c.Sampled = selection.isSample() || baseline.isSample()
	// The keys of the two filters differ between the sides by construction, so they are left out.
	differences := rank(selection, baseline, slices.Concat(chosenKeys, baselineKeys))
	c.Differences, _ = firstOf(differences, limit)
	return c, err
}

func (q CompareRequest) chosen(table *schema.Table, period Period) (plan.Condition, []filter.Key, error) {
	if strings.TrimSpace(q.Chosen)+q.ChosenFrom+q.ChosenTo == "" {
		return nil, nil, badParam("selection", "it is missing; pick the odd rows with a filter such as duration>1s or status=error, or with selection_from")
	}
	where, keys, err := compileWithKeys(table, "selection", q.Chosen)
	if err != nil {
		return nil, nil, err
	}
	window := Window{From: cmp.Or(q.ChosenFrom, period.From.Format(time.RFC3339Nano)), To: cmp.Or(q.ChosenTo, period.To.Format(time.RFC3339Nano))}
	own, err := window.resolve("selection_")
	inWindow := plan.RawSQL(fmt.Sprintf("epoch_us(time) BETWEEN %d AND %d", own.micros().From, own.micros().To))
	return plan.And{where, inWindow}, keys, err
}

// compileWithKeys is compile that also lists the keys which the filter compares.
func compileWithKeys(table *schema.Table, name, text string) (plan.Condition, []filter.Key, error) {
	expr, err := filter.Parse(text)
	if err != nil {
		return nil, nil, paramError(name, err)
	}
	where, err := plan.Bind(table, expr)
	if err != nil {
		return nil, nil, paramError(name, err)
	}
	return where, filter.Keys(expr), nil
}

func (v view) traitsOfRows(ctx context.Context, scan plan.Scan) (s side, err error) {
	s.having = map[trait]int{}
	s.total, err = v.sample(ctx, scan, sampleRows, func(row *sampled) {
		s.sampled++
		for key, value := range row.fields() {
			s.having[trait{key: key, value: value}]++
		}
	})
	return s, err
}

func (v view) traitsOfTraces(ctx context.Context, scan plan.Scan) (s side, err error) {
	var ids []string
	var id string
	err = v.query(ctx, executor.Query{
		Scan:    scan,
		Columns: plan.Fixed("trace_id"),
		SQL:     fmt.Sprint("SELECT trace_id, count(*) OVER () FROM (SELECT DISTINCT trace_id FROM scanned WHERE trace_id IS NOT NULL) ORDER BY hash(trace_id), 1 LIMIT ", sampleTraces),
		Targets: []any{&id, &s.total},
		Visit:   func() { ids = append(ids, id) },
	})
	if err != nil {
		return s, err
	}
	s.sampled = len(ids)
	s.having = map[trait]int{}

	const margin = 5 * rows.MicrosPerMinute
	related := plan.Scan{Table: spans.Table, Times: scan.Times, Where: plan.OneOf{Column: spans.TraceID, Texts: ids}}
	related.Times.From -= margin
	related.Times.To += margin
	spansPerTrace := sampleSpans / max(len(ids), 1)
	row, targets := newSampled(spans.Table)
	var ordinal int
	// Rows come trace by trace, so remembering the last trace that had a trait counts each trace once.
	lastTrace := map[trait]string{}
	err = v.query(ctx, executor.Query{
		Scan:    related,
		Columns: plan.Fixed("time, span_id, " + sampledColumns(spans.Table)),
		SQL: fmt.Sprintf(`SELECT * EXCLUDE (time, span_id), row_number() OVER (PARTITION BY trace_id ORDER BY time, span_id) AS ordinal
			FROM scanned QUALIFY ordinal <= %d ORDER BY trace_id`, spansPerTrace+1),
		Targets: append(targets, &ordinal),
		Visit: func() {
			if ordinal > spansPerTrace {
				s.cut = true
				return
			}
			for key, value := range row.fields() {
				t := trait{service: row.columns[0], key: key, value: value}
				if lastTrace[t] != row.traceID {
					lastTrace[t] = row.traceID
					s.having[t]++
				}
			}
		},
	})
	return s, err
}

// outcomeKey matches the keys that restate a failure. They would top every comparison of failed requests.
var outcomeKey = regexp.MustCompile(`^(error|exception)(\.|$)|(^|\.)status(_code|_text|_description)?$`)

// rank scores each trait by the phi coefficient, with both sides at their true sizes. A value
// that few of the selection have, or many of the baseline, then loses to one that explains more.
func rank(selection, baseline side, ignored []filter.Key) []Difference {
	differences := []Difference{}
	if selection.sampled == 0 || baseline.sampled == 0 {
		return differences
	}
	chosen := float64(selection.total) / float64(selection.total+baseline.total)
	for t := range selection.having {
		in, out := selection.share(t), baseline.share(t)
		isIgnored := slices.ContainsFunc(ignored, func(k filter.Key) bool { return k.Name == t.key.Name })
		if in <= out || len(t.value) > maxValueBytes || isIgnored || selection.having[t] < min(2, selection.sampled) {
			continue
		}
		having := chosen*in + (1-chosen)*out
		d := Difference{
			Service:        t.service,
			Key:            t.key.Name,
			Value:          t.value,
			Filter:         t.key.String() + "=" + filter.Spell(t.value),
			SelectionShare: in,
			BaselineShare:  out,
			Score:          (in - out) * math.Sqrt(chosen*(1-chosen)/(having*(1-having))),
			Outcome:        outcomeKey.MatchString(t.key.Name),
		}
		if t.service != "" && t.key != (filter.Key{Name: "service"}) {
			d.Filter = "service=" + filter.Spell(t.service) + " " + d.Filter
		}
		differences = append(differences, d)
	}
	slices.SortFunc(differences, func(a, b Difference) int {
		return cmp.Or(cmp.Compare(rows.BoolWord(a.Outcome), rows.BoolWord(b.Outcome)), cmp.Compare(b.Score, a.Score), strings.Compare(a.Filter, b.Filter))
	})
	return differences
}
