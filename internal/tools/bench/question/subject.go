package question

import (
	"cmp"
	"iter"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/tools/bench/replay"
)

// A Subject is what a server holds: the first requests of a load.
type Subject struct {
	Load     *replay.Load
	Requests int
	// Timed is how many questions of a kind are timed. The quickest kinds get more, and the slowest fewer.
	Timed int
}

// lookUps is how many times as many questions there are of a kind that takes a millisecond or so.
const lookUps = 5

// A period excludes its end.
type period struct{ from, to time.Time }

// period is nearly all the time that the rows cover, and different for each number.
func (s Subject) period(number int) period {
	from, to := s.Load.Period(s.Requests)
	trim := (to.Sub(from) / 2000).Truncate(time.Millisecond) * time.Duration(number%200+1)
	return period{from.Add(trim), to.Truncate(time.Millisecond).Add(-trim)}
}

// always has every row, even the few from before the load's start.
func (s Subject) always() period {
	from, to := s.Load.Period(s.Requests)
	return period{from.Add(-time.Hour), to.Add(time.Second)}
}

// lately is about the last 15 minutes of the rows, and different for each number.
func (s Subject) lately(number int) period {
	_, to := s.Load.Period(s.Requests)
	to = to.Add(-time.Duration(number%1000) * 10 * time.Millisecond)
	return period{to.Add(-15 * time.Minute), to}
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// ask words a query of Tarn's own API.
func (p period) ask(route string, args url.Values, read func([]byte) Answer) Query {
	args.Set("from", stamp(p.from))
	args.Set("to", stamp(p.to))
	return Query{route: "/api/v1/" + route, args: args, read: read}
}

func (p period) countBy(signal, key string) Query {
	return p.ask("aggregate", url.Values{"signal": {signal}, "group_by": {key}, "limit": {"1000"}}, readGroups)
}

var readGroups = readCounts("groups", "key.0", "totals.0")

// sample decodes a request of any age, always the same for a number.
func (s Subject) sample(number int) (otlpdata.Request, *rand.Rand, error) {
	random := rand.New(rand.NewPCG(uint64(number), uint64(s.Requests)))
	request, err := s.Load.Decode(s.Load.RequestsFor(random.IntN(s.Load.Rows(s.Requests))+1) - 1)
	return request, random, err
}

func serviceOf(resource pcommon.Resource) string {
	if name, ok := resource.Attributes().Get("service.name"); ok {
		return name.AsString()
	}
	return ""
}

// mostCounted gives up to so many keys, those with the highest counts first.
func mostCounted(counts map[string]int, limit int) []string {
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	return keys[:min(limit, len(keys))]
}

// groupingKeys picks the most used keys that have a few values, which repeat and are all strings or all integers.
func groupingKeys(all iter.Seq[pcommon.Map], limit int) []string {
	const mostValues = 20
	uses, values, types := map[string]int{}, map[string]map[string]bool{}, map[string]int{}
	for attributes := range all {
		for key, value := range attributes.All() {
			uses[key]++
			if values[key] == nil {
				values[key] = map[string]bool{}
			}
			values[key][value.AsString()] = true
			types[key] |= 1 << value.Type()
		}
	}
	scores := map[string]int{}
	for key, count := range uses {
		oneType := types[key] == 1<<pcommon.ValueTypeStr || types[key] == 1<<pcommon.ValueTypeInt
		if distinct := len(values[key]); oneType && distinct > 1 && distinct <= mostValues && distinct < count {
			scores[key] = count*mostValues + distinct
		}
	}
	return mostCounted(scores, limit)
}
