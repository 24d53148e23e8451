package question

import (
	"fmt"
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// The names of the kinds that Logs gives.
const (
	NewestLogs     = "Newest 100 matching logs, ms"
	SubstringCount = "Count of logs with a substring, ms"
	LogGroups      = "Logs grouped by an attribute, ms"
	RareID         = "Logs with a rare id, ms"
)

// Logs is for Tarn and VictoriaLogs. Tarn's search is always for a substring in either case. VictoriaLogs
// gets its quickest filter that finds the same logs: a stream, a whole word, or a substring in one case.
func Logs(s Subject) ([]Kind, error) {
	words := searchWords(s.Load.Input.Requests)
	keys := slices.Concat(
		groupingKeys(s.logAttributes(func(_ pcommon.Resource, log plog.LogRecord) pcommon.Map { return log.Attributes() }), 2),
		groupingKeys(s.logAttributes(func(resource pcommon.Resource, _ plog.LogRecord) pcommon.Map { return resource.Attributes() }), 2))
	rare, err := s.rareIDs()
	return []Kind{
		newKind(NewestLogs, words, s.Timed, func(w word, number int) [2]Query {
			ours, theirs := strconv.Quote(w.text), strconv.Quote(w.text)
			if (number+number/len(words))%2 == 1 {
				ours, theirs = fmt.Sprintf("service=%q %s", w.service, ours), fmt.Sprintf("{service.name=%q} %s", w.service, theirs)
			}
			return s.period(number).findLogs(ours, theirs, 100)
		}),
		newKind(SubstringCount, words, s.Timed, func(w word, number int) [2]Query {
			p, part := s.period(number), innerPart(w.text)
			return [2]Query{
				p.ask("aggregate", url.Values{"signal": {"logs"}, "filter": {strconv.Quote(part)}}, readGroups),
				p.logsQL("*"+part+"* | count() n", readCounts("", "key", "n")),
			}
		}),
		newKind(LogGroups, keys, s.Timed, func(key string, number int) [2]Query {
			p := s.period(number)
			return [2]Query{p.countBy("logs", key), p.logsQL(fmt.Sprintf("| stats by (%q) count() n", key), readCounts("", gjson.Escape(key), "n"))}
		}),
		rare,
	}, err
}

func (p period) logsQL(query string, read func([]byte) Answer) Query {
	return Query{route: "/select/logsql/query", args: url.Values{"query": {fmt.Sprintf("_time:[%s, %s) %s", stamp(p.from), stamp(p.to), query)}}, read: read}
}

func (p period) findLogs(filter, logsQL string, limit int) [2]Query {
	ours := p.ask("logs", url.Values{"filter": {filter}, "limit": {strconv.Itoa(limit)}}, readLogs("logs", "time", "body"))
	theirs := p.logsQL(logsQL, readLogs("", "_time", "_msg"))
	// As a parameter, a limit gives the newest, and lets it stop early.
	theirs.args.Set("limit", strconv.Itoa(limit))
	return [2]Query{ours, theirs}
}

func readLogs(list, at, body string) func([]byte) Answer {
	return func(reply []byte) Answer {
		var hits []hit
		for _, log := range listAt(reply, list) {
			text := log.Get(body).String()
			// VictoriaLogs turns a body that is a map into fields.
			if log.Get("body_type").String() == "map" || strings.HasPrefix(text, "missing _msg field") {
				text = ""
			}
			hits = append(hits, hit{log.Get(at).Time().UnixNano(), log.Get("span_id").String() + " " + text})
		}
		return newestHits(hits)
	}
}

// rareIDs looks in turn for a trace id and, where the logs have any, for a UUID in an attribute.
func (s Subject) rareIDs() (Kind, error) {
	kind := Kind{Name: RareID, warmUps: s.Timed}
	for number := range (1 + lookUps) * s.Timed {
		request, random, err := s.sample(number)
		if err != nil {
			return Kind{}, err
		}
		var traces, uuids [][2]string
		for log := range otlpdata.AllLogRecords(request.Logs) {
			if !log.TraceID().IsEmpty() {
				traces = append(traces, [2]string{"trace_id", log.TraceID().String()})
			}
			for key, value := range log.Attributes().All() {
				if text := value.Str(); strings.Contains(text, "-") && uuid.Validate(text) == nil {
					uuids = append(uuids, [2]string{key, text})
				}
			}
		}
		ids := traces
		if number%2 == 1 && len(uuids) > 0 || len(traces) == 0 {
			ids = uuids
		}
		if len(ids) == 0 {
			return Kind{}, fmt.Errorf("a request of %s has no id to look for", s.Load.Input.Name)
		}
		id := ids[random.IntN(len(ids))]
		kind.questions = append(kind.questions, s.always().findLogs(fmt.Sprintf("%s=%q", id[0], id[1]), fmt.Sprintf("%q:=%q", id[0], id[1]), 1000))
	}
	return kind, nil
}

func allLogs(requests []otlpdata.Request) iter.Seq2[pcommon.Resource, plog.LogRecord] {
	return func(yield func(pcommon.Resource, plog.LogRecord) bool) {
		for _, request := range requests {
			for _, resource := range request.Logs.ResourceLogs().All() {
				for _, scope := range resource.ScopeLogs().All() {
					for _, log := range scope.LogRecords().All() {
						if !yield(resource.Resource(), log) {
							return
						}
					}
				}
			}
		}
	}
}

func (s Subject) logAttributes(of func(pcommon.Resource, plog.LogRecord) pcommon.Map) iter.Seq[pcommon.Map] {
	return func(yield func(pcommon.Map) bool) {
		for resource, log := range allLogs(s.Load.Input.Requests) {
			if !yield(of(resource, log)) {
				return
			}
		}
	}
}

// A word is in some logs of its service.
type word struct{ text, service string }

func innerPart(word string) string { return word[1 : len(word)-1] }

var wordPattern = regexp.MustCompile(`\b[A-Za-z]{7,}\b`)

// searchWords picks six, from the commonest to some in a few logs of a thousand. The inner part of each occurs
// nowhere else in any case, so that every way of searching for it agrees.
func searchWords(requests []otlpdata.Request) (words []word) {
	const wanted, rarest = 6, 500
	counts, services := map[string]int{}, map[string]string{}
	var bodies []string
	for resource, log := range allLogs(requests) {
		bodies = append(bodies, strings.ToLower(log.Body().AsString()))
		for _, text := range slices.Compact(slices.Sorted(slices.Values(wordPattern.FindAllString(log.Body().Str(), -1)))) {
			counts[text]++
			services[text] = serviceOf(resource)
		}
	}
	ceiling := len(bodies)
	for _, text := range mostCounted(counts, len(counts)) {
		if counts[text] > ceiling || counts[text]*rarest < len(bodies) || len(words) == wanted {
			continue
		}
		part, matches := strings.ToLower(innerPart(text)), 0
		for _, body := range bodies {
			if strings.Contains(body, part) {
				matches++
			}
		}
		if matches == counts[text] {
			words, ceiling = append(words, word{text, services[text]}), counts[text]/2
		}
	}
	return words
}
