package executor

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

var (
	errMeasure  = pagescan.Decline("a measure other than a count of rows or a figure of their durations")
	errRoundSum = pagescan.Decline("a sum so large that it is rounded, which DuckDB does in its own way")
)

type groupKey = [MaxKeys]pagescan.Text

func (q Aggregate) fromPages(ctx context.Context, r *plan.Reader) (Groups, error) {
	gathered, err := q.gatheredColumn()
	if err != nil {
		return Groups{}, err
	}
	cells, err := pagescan.Count(ctx, r, q.Scan, q.Keys, q.Buckets.Length, gathered)
	if err != nil {
		return Groups{}, err
	}
	totals, err := q.totalsOf(cells)
	if err != nil {
		return Groups{}, err
	}
	// Only the one group without keys can be empty, so no total that is compared is nil.
	ranked := slices.SortedFunc(maps.Keys(totals), func(x, y groupKey) int {
		return cmp.Or(cmp.Compare(*totals[y][0], *totals[x][0]), slices.CompareFunc(x[:], y[:], nullsLast))
	})
	answer := Groups{Truncated: len(ranked) > q.Limit}
	kept := map[groupKey]Group{}
	for _, key := range ranked[:min(q.Limit, len(ranked))] {
		texts := make([]*string, len(q.Keys))
		for i := range texts {
			if key[i].Valid {
				texts[i] = new(key[i].Value)
			}
		}
		kept[key] = q.newGroup(texts, totals[key])
		answer.Groups = append(answer.Groups, kept[key])
	}
	for cell, tally := range cells {
		for i, series := range kept[cell.Keys].Series {
			series[cell.Bucket-q.Buckets.First] = q.Measures[i].of(tally)
		}
	}
	return answer, nil
}

// gatheredColumn is the one whose values the measures need, or nil if they only count.
func (q Aggregate) gatheredColumn() (gathered *schema.Column, err error) {
	duration := plan.Column{Column: schema.Spans.Duration}
	for _, m := range q.Measures {
		switch {
		case m.Function == Count:
		case m.Function == Distinct || m.Value != duration:
			return nil, errMeasure
		default:
			gathered = duration.Column
		}
	}
	return gathered, nil
}

// totalsOf takes each measure of each group over all its buckets.
func (q Aggregate) totalsOf(cells map[pagescan.Cell]pagescan.Tally) (map[groupKey][]*float64, error) {
	tallies := map[groupKey]pagescan.Tally{}
	if len(q.Keys) == 0 {
		tallies[groupKey{}] = pagescan.Tally{}
	}
	for cell, tally := range cells {
		tallies[cell.Keys] = tallies[cell.Keys].Add(tally)
	}
	totals := map[groupKey][]*float64{}
	for key, tally := range tallies {
		for _, m := range q.Measures {
			if (m.Function == Sum || m.Function == Avg) && sumOf(tally.Words) >= 1<<53 {
				return nil, errRoundSum
			}
			totals[key] = append(totals[key], m.of(tally))
		}
	}
	return totals, nil
}

// of is the measure's SQL in Go. It reorders the tally's words.
func (m Measure) of(tally pagescan.Tally) *float64 {
	if m.Function == Count {
		return new(float64(tally.Count))
	}
	if tally.Count == 0 {
		return nil
	}
	switch m.Function {
	case Sum:
		return new(sumOf(tally.Words))
	case Avg:
		return new(sumOf(tally.Words) / float64(tally.Count))
	case Min:
		return new(float64(slices.Min(tally.Words)))
	case Max:
		return new(float64(slices.Max(tally.Words)))
	}
	rank := (tally.Count*m.Share + WholeShare - 1) / WholeShare
	return new(float64(nthLowest(tally.Words, int(max(rank, 1)-1))))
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
		pivot := words[rand.IntN(len(words))]
		low, high := 0, len(words)-1
		for low <= high {
			for words[low] < pivot {
				low++
			}
			for words[high] > pivot {
				high--
			}
			if low <= high {
				words[low], words[high] = words[high], words[low]
				low++
				high--
			}
		}
		switch {
		case index <= high:
			words = words[:high+1]
		case index >= low:
			words = words[low:]
			index -= low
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
