package plan

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// nthHighest is the least of the n highest scores.
func nthHighest(scores []int64, n int) int64 {
	if len(scores) <= n {
		return math.MinInt64
	}
	// Scores mostly rise, so from the end the floor is soon high, and few are kept.
	kept, floor := make([]int64, 0, 2*n), int64(math.MinInt64)
	for i, score := range slices.Backward(scores) {
		if score > floor {
			kept = append(kept, score)
		}
		if len(kept) == cap(kept) || i == 0 && len(kept) >= n {
			slices.Sort(kept)
			kept = kept[:copy(kept, kept[len(kept)-n:])]
			floor = kept[0]
		}
	}
	return floor
}

// scoring selects the rows, and their scores, that lie in a span.
func scoring(selected []int32, scores []int64, span intervals.Span) (kept []int32, keptScores []int64) {
	for i, score := range scores {
		if span.From <= score && score <= span.To {
			kept, keptScores = append(kept, selected[i]), append(keptScores, score)
		}
	}
	return kept, keptScores
}

// rankedLog is a log's place in the order, highest first, and in the lake.
type rankedLog struct {
	rank  [3]int64
	part  part
	group int
	row   int32
}

// maxLogBytes bounds what FirstLogs holds.
const maxLogBytes = 16 << 20

// FirstLogs returns some columns of the first logs of a scan by time, time_nanos and ingest_id. It may fail with ErrNeedsSQL.
func (r *Reader) FirstLogs(ctx context.Context, scan Scan, newestFirst bool, limit int, columns []*schema.Column) (rows.Selection, error) {
	s, sign := r.newBlockScan(scan, newestFirst), int64(-1)
	if newestFirst {
		sign = 1
	}
	var first []rankedLog
	err := s.run(ctx, func(b *block, selected []int32) {
		times := b.wordsOf(logs.Time, selected)
		for i := range times {
			times[i] *= sign
		}
		selected, times = scoring(selected, times, intervals.Span{From: nthHighest(times, limit), To: math.MaxInt64})
		nanos, ids := b.wordsOf(logs.TimeNanos, selected), b.wordsOf(logs.IngestID, selected)
		s.mu.Lock()
		defer s.mu.Unlock()
		for i, row := range selected {
			first = append(first, rankedLog{[3]int64{times[i], sign * nanos[i], sign * ids[i]}, b.part, b.group, row})
		}
		slices.SortFunc(first, func(a, b rankedLog) int { return slices.Compare(b.rank[:], a.rank[:]) })
		first = first[:min(limit, len(first))]
		switch {
		case len(first) == limit && newestFirst:
			s.narrowLocked(catalog.TimeRange{From: first[limit-1].rank[0], To: math.MaxInt64})
		case len(first) == limit:
			s.narrowLocked(catalog.TimeRange{From: math.MinInt64, To: -first[limit-1].rank[0]})
		}
	})
	if err != nil {
		return rows.Selection{}, err
	}
	return r.fetchLogs(ctx, first, columns)
}

func (r *Reader) fetchLogs(ctx context.Context, ranked []rankedLog, columns []*schema.Column) (rows.Selection, error) {
	type home struct {
		part  part
		group int
	}
	ranks := map[home][]int{}
	for rank, l := range ranked {
		ranks[home{l.part, l.group}] = append(ranks[home{l.part, l.group}], rank)
	}
	found := rows.Selection{Batch: rows.NewBatch(logs.Table), Rows: make([]int32, len(ranked))}
	for h, own := range ranks {
		slices.SortFunc(own, func(a, b int) int { return cmp.Compare(ranked[a].row, ranked[b].row) })
		selected := make([]int32, len(own))
		for i, rank := range own {
			selected[i], found.Rows[rank] = ranked[rank].row, int32(found.Len+i)
		}
		if err := r.open(ctx, h.part, func(groups []pages.Group) error { return groups[h.group].AppendTo(found.Batch, columns, selected) }); err != nil {
			return found, err
		}
		if found.MemorySize() > maxLogBytes {
			return found, ErrNeedsSQL
		}
	}
	return found, nil
}

// TraceRanking keeps the traces with the highest scores.
type TraceRanking struct {
	Limit int
	best  map[string]int64
	// floor is the least score that can still rank.
	floor int64
}

// Add scores a trace, unless it has a higher score.
func (t *TraceRanking) Add(id string, score int64) {
	if t.best == nil {
		t.best = map[string]int64{}
	}
	if best, known := t.best[id]; score >= t.floor && (!known || score > best) {
		t.best[strings.Clone(id)] = score
	}
}

// Settle drops the traces that do not rank. It lists the others, and gives the least score that can still rank.
func (t *TraceRanking) Settle() (ids []string, floor int64) {
	ids = slices.SortedFunc(maps.Keys(t.best), func(a, b string) int { return cmp.Or(cmp.Compare(t.best[b], t.best[a]), strings.Compare(a, b)) })
	if len(ids) >= t.Limit {
		for _, id := range ids[t.Limit:] {
			delete(t.best, id)
		}
		ids, t.floor = ids[:t.Limit], t.best[ids[t.Limit-1]]
	}
	return ids, t.floor
}

// RankTraces scores traces by the time or the duration of the spans of a scan. It may fail with ErrNeedsSQL.
func (r *Reader) RankTraces(ctx context.Context, scan Scan, by *schema.Column, ranking *TraceRanking) error {
	s := r.newBlockScan(scan, true)
	floor := func() int64 {
		s.mu.Lock()
		defer s.mu.Unlock()
		return ranking.floor
	}
	settle := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if _, least := ranking.Settle(); by == spans.Time {
			s.narrowLocked(catalog.TimeRange{From: least, To: math.MaxInt64})
		}
	}
	return s.run(ctx, func(b *block, selected []int32) {
		selected = b.within(by, intervals.Span{From: floor(), To: math.MaxInt64}, selected)
		scores := b.wordsOf(by, selected)
		// Ids are the dearest to read, so it takes the highest scores first, and more of them until the rest cannot rank.
		const spansPerTrace = 8
		for n, ceiling := spansPerTrace*ranking.Limit, int64(math.MaxInt64); ceiling >= floor() && b.err == nil; n *= spansPerTrace {
			lowest := max(nthHighest(scores, n), floor())
			round, roundScores := scoring(selected, scores, intervals.Span{From: lowest, To: ceiling})
			ceiling = lowest - 1
			b.each(spans.TraceID.Name, round, func(page *pages.Page, part []int32) {
				s.mu.Lock()
				defer s.mu.Unlock()
				for i, row := range part {
					if ref := page.Ref(row); ref != rows.Null {
						ranking.Add(page.View(ref), roundScores[i])
					}
				}
				roundScores = roundScores[len(part):]
			})
			settle()
		}
	})
}
