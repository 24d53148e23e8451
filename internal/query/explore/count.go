package explore

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/query/pagescan"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// count is run without DuckDB, for measures of the rows themselves or of their durations. It may fail with pagescan.ErrDeclined.
func (a *aggregator) count(ctx context.Context, r reader, scan plan.Scan) error {
	var gathered *schema.Column
	for _, m := range a.measures {
		if m.function == "count" || m.function == "rate" {
			continue
		}
		gathered = spans.Duration
		if m.value != (plan.Column{Column: gathered}) || m.function == "distinct" {
			return pagescan.ErrDeclined
		}
	}
	cells, err := pagescan.Count(ctx, r.Reader, scan, a.keys, a.length, gathered)
	if err != nil {
		return err
	}
	type key = [maxGroupKeys]pagescan.Text
	tallies, totals := map[key]pagescan.Tally{}, map[key][]*float64{}
	if len(a.keys) == 0 {
		tallies[key{}] = pagescan.Tally{}
	}
	for cell, tally := range cells {
		tallies[cell.Keys] = tallies[cell.Keys].Add(tally)
	}
	for k, tally := range tallies {
		for _, m := range a.measures {
			totals[k] = append(totals[k], m.of(tally))
			if !m.isExactFor(tally) {
				return pagescan.ErrDeclined
			}
		}
	}
	ranked := slices.SortedFunc(maps.Keys(totals), func(x, y key) int { // where there are keys, no group is empty
		return cmp.Or(cmp.Compare(*totals[y][0], *totals[x][0]), slices.CompareFunc(x[:], y[:], nullsLast))
	})
	a.Truncated, ranked = len(ranked) > a.limit, ranked[:min(a.limit, len(ranked))]
	groups := map[key]Group{}
	for _, k := range ranked {
		texts := make([]*string, len(a.keys))
		for i := range texts {
			if k[i].Valid {
				texts[i] = new(k[i].Value)
			}
		}
		groups[k] = a.newGroup(texts, totals[k])
		a.Groups = append(a.Groups, groups[k])
	}
	for cell, tally := range cells {
		for i, series := range groups[cell.Keys].Series {
			bucket := int(cell.Bucket - a.first)
			series[bucket] = a.measures[i].finish(a.measures[i].of(tally), a.seconds(bucket, a.Period))
		}
	}
	return nil
}

// of is the measure's SQL in Go. It reorders the tally's words.
func (m measure) of(tally pagescan.Tally) *float64 {
	switch {
	case m.counts():
		return new(float64(tally.Count))
	case tally.Count == 0:
		return nil
	case m.function == "sum":
		return new(sumOf(tally.Words))
	case m.function == "avg":
		return new(sumOf(tally.Words) / float64(tally.Count))
	}
	rank := (tally.Count*m.share + wholeShare - 1) / wholeShare
	return new(float64(nthLowest(tally.Words, int(max(rank, 1)-1))))
}

// isExactFor is false for a sum so large that it is rounded, which DuckDB does in its own way.
func (m measure) isExactFor(tally pagescan.Tally) bool {
	return m.function != "sum" && m.function != "avg" || sumOf(tally.Words) < 1<<53
}

func sumOf(words []int64) (sum float64) {
	for _, word := range words {
		sum += float64(word)
	}
	return sum
}

// nthLowest is what sorting would put at an index. It partitions only the side that has the index.
func nthLowest(words []int64, index int) int64 {
	for len(words) > 1 {
		pivot, low, high := words[rand.IntN(len(words))], 0, len(words)-1
		for low <= high {
			for words[low] < pivot {
				low++
			}
			for words[high] > pivot {
				high--
			}
			if low <= high {
				words[low], words[high], low, high = words[high], words[low], low+1, high-1
			}
		}
		switch {
		case index <= high:
			words = words[:high+1]
		case index >= low:
			words, index = words[low:], index-low
		default:
			return pivot
		}
	}
	return words[0]
}

func nullsLast(a, b pagescan.Text) int {
	switch {
	case a.Valid == b.Valid:
		return strings.Compare(a.Value, b.Value)
	case a.Valid:
		return -1
	}
	return 1
}
