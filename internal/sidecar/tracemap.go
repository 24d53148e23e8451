package sidecar

import (
	"math"
	"math/bits"

	"github.com/tarnhq/tarn/internal/intervals"
)

// TraceMap is a sidecar's list of traces in memory, at under five bytes an entry. A look-up touches two places in it.
type TraceMap struct {
	rows int64
	// starts has where the entries of each bucket begin. A hash's top bucketBits are its bucket, so
	// an entry needs only the others, and has its block below them.
	bucketBits      int
	starts, entries []uint32
}

// TraceMap reads it. It is nil if the sidecar does not list traces.
func (x *Index) TraceMap() (*TraceMap, error) {
	const entriesPerBucket = 8
	most := len(x.traces) * traceChunkEntries
	if most == 0 {
		return nil, nil
	}
	if int64(most) > x.size+traceChunkEntries || int64(most) < x.rows/blockRows { // only the last chunk is short, and each block has an entry
		return nil, errDamaged
	}
	m := &TraceMap{rows: x.rows, bucketBits: bits.Len64(uint64(max(int64(most/entriesPerBucket/2), x.rows/blockRows))), entries: make([]uint32, 0, most)}
	m.starts = make([]uint32, 0, 1<<m.bucketBits+1)
	for _, chunk := range x.traces {
		err := x.eachTrace(chunk, 0, math.MaxUint32, func(hash uint64, block int64) {
			m.beginBucketsUpTo(int(hash >> (32 - m.bucketBits)))
			m.entries = append(m.entries, uint32(hash)<<m.bucketBits|uint32(block))
		})
		if err != nil {
			return nil, err
		}
	}
	m.beginBucketsUpTo(1 << m.bucketBits)
	return m, nil
}

func (m *TraceMap) beginBucketsUpTo(last int) {
	for len(m.starts) <= last {
		m.starts = append(m.starts, uint32(len(m.entries)))
	}
}

// Bytes is the memory that it takes.
func (m *TraceMap) Bytes() int { return 4 * (cap(m.starts) + cap(m.entries)) }

// Rows returns the rows that may belong to any of some traces, as the sidecar would.
func (m *TraceMap) Rows(traceIDs []string) intervals.Set {
	var blocks []intervals.Span
	for _, id := range traceIDs {
		hash := traceHash(id)
		bucket, wanted := hash>>(32-m.bucketBits), uint32(hash)<<m.bucketBits
		for _, entry := range m.entries[m.starts[bucket]:m.starts[bucket+1]] {
			if block := entry ^ wanted; block>>m.bucketBits == 0 {
				blocks = append(blocks, rowsOfBlock(int64(block), m.rows))
			}
		}
	}
	return intervals.Of(blocks...)
}
