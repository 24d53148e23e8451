package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/zeebo/xxh3"

	"github.com/tarnhq/tarn/internal/api/apiclient"
	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/otlp/otlpsend"
	"github.com/tarnhq/tarn/internal/otlp/record"
	"github.com/tarnhq/tarn/internal/table/rows"
)

const (
	// seriesPerQuery bounds the memory of a query's groups.
	seriesPerQuery = 20_000
	// checksumPrime keeps the sum over a window's times far from overflow.
	checksumPrime = 1_000_000_007
)

// storedSamples asks a lake, by SQL, which of Prometheus's samples it has. A sample is known by its series and its time.
type storedSamples struct{ apiclient.Client }

// seriesKey is a hash of a series' name and attributes, as they are stored.
type seriesKey xxh3.Uint128

func storedKey(name, attributes string) seriesKey {
	return seriesKey(xxh3.HashString128(name + "\xff" + attributes))
}

func keyOf(set labels.Labels) seriesKey {
	attributes := []byte{'{'}
	set.Range(func(l labels.Label) {
		if l.Name == model.MetricNameLabel || l.Value == "" {
			return
		}
		if len(attributes) > 1 {
			attributes = append(attributes, ',')
		}
		attributes = append(rows.AppendJSONString(attributes, l.Name), ':')
		attributes = rows.AppendJSONString(attributes, l.Value)
	})
	return storedKey(set.Get(model.MetricNameLabel), string(attributes)+"}")
}

// seriesSummary is enough to tell that a series is stored whole, which most are if any of it is.
type seriesSummary struct {
	count, checksum int64
	// ids are its values of series_id, of which it has one for each type of sample.
	ids []uint64
}

// windowSummary is what one snapshot has of a window.
type windowSummary struct {
	window   intervals.Span
	snapshot *int64
	series   map[seriesKey]seriesSummary
}

// samples is a query for the window's samples, in which millis counts from 1 at its start.
func (w *windowSummary) samples(condition string) string {
	moment := func(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano) }
	return fmt.Sprintf(`(SELECT series_id, name, attributes, epoch_ms(time) - (%d) AS millis FROM metrics
		WHERE time >= '%s' AND time < '%s' AND scope_name = '%s' AND scope_attributes::VARCHAR = '{"%s":true}'
		AND (value IS NOT NULL OR "count" IS NOT NULL OR flags = 1) AND %s)`,
		w.window.From-1, moment(w.window.From), moment(w.window.To+1), record.VerbatimScope, record.VerbatimKey, condition)
}

func (l storedSamples) summarize(ctx context.Context, window intervals.Span) (*windowSummary, error) {
	w := &windowSummary{window: window, series: map[seriesKey]seriesSummary{}}
	var series int
	if err := l.ask(ctx, w, "SELECT count(DISTINCT series_id) FROM "+w.samples("true"), []any{&series}, func() {}); err != nil {
		return nil, err
	}
	pages := (series + seriesPerQuery - 1) / seriesPerQuery
	for page := range pages {
		var id json.Number
		var name, attributes string
		var count, checksum int64
		query := fmt.Sprintf("SELECT series_id, any_value(name), any_value(attributes)::VARCHAR, count(*), sum(millis * millis %% %d)::BIGINT FROM %s GROUP BY series_id",
			checksumPrime, w.samples(fmt.Sprintf("series_id %% %d = %d", pages, page)))
		err := l.ask(ctx, w, query, []any{&id, &name, &attributes, &count, &checksum}, func() {
			key := storedKey(name, attributes)
			known := w.series[key]
			w.series[key] = seriesSummary{known.count + count, known.checksum + checksum, append(known.ids, parseID(id))}
		})
		if err != nil {
			return nil, err
		}
	}
	return w, nil
}

func parseID(number json.Number) uint64 {
	id, _ := strconv.ParseUint(number.String(), 10, 64) // the column has no other values
	return id
}

// dropStored takes the samples that the lake has out of some series, and counts them.
func (l storedSamples) dropStored(ctx context.Context, w *windowSummary, group []*series) (dropped int, err error) {
	if len(w.series) == 0 {
		return 0, nil
	}
	inPart := map[uint64]*series{}
	var ids []string
	for _, s := range group {
		stored := w.series[keyOf(s.labels)]
		var count, checksum int64
		for at := range s.times {
			millis := at - w.window.From + 1
			count++
			checksum += millis * millis % checksumPrime
		}
		if count == stored.count && checksum == stored.checksum {
			dropped += s.drop(func(int64) bool { return true })
			continue
		}
		for _, id := range stored.ids {
			inPart[id] = s
			ids = append(ids, fmt.Sprintf("%d::UBIGINT", id))
		}
	}
	if len(ids) == 0 {
		return dropped, nil
	}
	var id json.Number
	var times []int64
	query := "SELECT series_id, list(millis) FROM " + w.samples("series_id IN ("+strings.Join(ids, ",")+")") + " GROUP BY series_id"
	err = l.ask(ctx, w, query, []any{&id, &times}, func() {
		stored := make(map[int64]bool, len(times))
		for _, millis := range times {
			stored[w.window.From+millis-1] = true
		}
		dropped += inPart[parseID(id)].drop(func(at int64) bool { return stored[at] })
	})
	return dropped, err
}

// ask reads each row of a query into some variables, and calls visit. A window's first query chooses its snapshot.
func (l storedSamples) ask(ctx context.Context, w *windowSummary, query string, into []any, visit func()) error {
	var result httpapi.SQLResponse
	err := l.Call(ctx, "/api/v1/sql", httpapi.SQLRequest{SQL: query, Snapshot: w.snapshot}, &result)
	if err == nil && result.Truncated {
		err = errors.New("the answer was truncated; raise the query extension's max_rows")
	}
	for _, row := range result.Rows {
		for i := range min(len(row), len(into)) {
			err = errors.Join(err, json.Unmarshal(row[i], into[i]))
		}
		if err != nil {
			break
		}
		visit()
	}
	w.snapshot = &result.Snapshot
	return l.explain(err)
}

// name is the otlpsend.LakeName of what is asked.
func (l storedSamples) name(ctx context.Context) (string, error) {
	reply, err := l.Post(ctx, "/api/v1/sql", httpapi.SQLRequest{SQL: "SELECT 1"})
	if err != nil {
		return "", l.explain(err)
	}
	defer reply.Body.Close()
	_, err = io.Copy(io.Discard, reply.Body) // or the server logs a result that was cut short
	return reply.Header.Get(otlpsend.LakeHeader), l.explain(err)
}

func (l storedSamples) explain(err error) error {
	switch kind := errs.KindOf(err); {
	case err == nil:
		return nil
	case kind == errs.Unauthenticated || kind == errs.Forbidden:
		return fmt.Errorf("%s refused to say which samples it has; set TARN_READ_TOKEN to a viewer token of the tenant that TARN_TOKEN sends to", l.Endpoint)
	default:
		return fmt.Errorf("asking %s which samples it has: %w", l.Endpoint, err)
	}
}
