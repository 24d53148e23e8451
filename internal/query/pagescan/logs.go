package pagescan

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// blockAddress says where a block is.
type blockAddress struct {
	part  part
	group int
}

// rankedLog is a log's place in the order, highest first, and in the lake.
type rankedLog struct {
	rank  [3]int64
	block blockAddress
	row   int32
}

// maxLogBytes bounds what FirstLogs holds.
const maxLogBytes = 16 << 20

// FirstLogs returns some columns of the first logs of a scan by time, time_nanos and ingest_id. It may fail with ErrDeclined.
// It ranks logs by those three columns alone, and reads the others only for the logs that it returns.
func FirstLogs(ctx context.Context, r *plan.Reader, scan plan.Scan, newestFirst bool, limit int, columns []*schema.Column) (rows.Selection, error) {
	s := newBlockScan(r, scan, newestFirst)
	sign := int64(-1)
	if newestFirst {
		sign = 1
	}
	var first []rankedLog
	err := s.run(ctx, func(b *block, selected []int32) {
		times := b.wordsOf(schema.Logs.Time, selected)
		for i := range times {
			times[i] *= sign
		}
		selected, times = scoredWithin(selected, times, intervals.Span{From: nthHighest(times, limit), To: math.MaxInt64})
		nanos := b.wordsOf(schema.Logs.TimeNanos, selected)
		ids := b.wordsOf(schema.Logs.IngestID, selected)
		s.mu.Lock()
		defer s.mu.Unlock()
		for i, row := range selected {
			first = append(first, rankedLog{rank: [3]int64{times[i], sign * nanos[i], sign * ids[i]}, block: b.address, row: row})
		}
		slices.SortFunc(first, func(a, b rankedLog) int { return slices.Compare(b.rank[:], a.rank[:]) })
		first = first[:min(limit, len(first))]
		switch {
		case len(first) == limit && newestFirst:
			s.scan.Narrow(catalog.TimeRange{From: first[limit-1].rank[0], To: math.MaxInt64})
		case len(first) == limit:
			s.scan.Narrow(catalog.TimeRange{From: math.MinInt64, To: -first[limit-1].rank[0]})
		}
	})
	if err != nil {
		return rows.Selection{}, err
	}
	return fetchLogs(ctx, r, first, columns)
}

// fetchLogs reads each block once, and returns the logs in the order given.
func fetchLogs(ctx context.Context, r *plan.Reader, ranked []rankedLog, columns []*schema.Column) (rows.Selection, error) {
	ranksByBlock := map[blockAddress][]int{}
	for rank, log := range ranked {
		ranksByBlock[log.block] = append(ranksByBlock[log.block], rank)
	}
	found := rows.Selection{Batch: rows.NewBatch(schema.Logs.Table), Rows: make([]int32, len(ranked))}
	for address, ranks := range ranksByBlock {
		slices.SortFunc(ranks, func(a, b int) int { return cmp.Compare(ranked[a].row, ranked[b].row) })
		selected := make([]int32, len(ranks))
		for i, rank := range ranks {
			selected[i] = ranked[rank].row
			found.Rows[rank] = int32(found.Len + i)
		}
		err := address.part.open(ctx, r, func(groups []pages.Group) error {
			return groups[address.group].AppendTo(found.Batch, columns, selected)
		})
		if err != nil {
			return found, err
		}
		if found.MemorySize() > maxLogBytes {
			return found, errTooManyLogs
		}
	}
	return found, nil
}
