package sidecar

import (
	"math"
	"math/bits"
	"slices"

	"github.com/tarnhq/tarn/internal/base/intervals"
)

// TraceMap is a sidecar's list of traces in memory, at under five bytes an entry. A look-up touches two places in it.
type TraceMap struct {
	rows int64
	// starts has where the entries of each bucket begin. A hash's top bucketBits are its bucket, so
	// an entry needs only the others, and has its block below them.
	bucketBits      int
	starts, entries []uint32
}

// traceMapShape gives the most entries that the chunks can hold, and how many bits choose among their buckets.
func (d *Directory) traceMapShape() (most, bucketBits int) {
	const entriesPerBucket = 8
	most = len(d.traces) * traceChunkEntries
	return most, bits.Len64(uint64(max(int64(most/entriesPerBucket/2), d.rows/blockRows)))
}

// TraceMapBytes is the memory that its map would take.
func (d *Directory) TraceMapBytes() int {
	most, bucketBits := d.traceMapShape()
	return 4 * (most + 1<<bucketBits + 1)
}

// TraceMap reads it. It is nil if the sidecar does not list traces.
func (x *Index) TraceMap() (*TraceMap, error) {
	most, bucketBits := x.traceMapShape()
	if most == 0 {
		return nil, nil
	}
	if int64(most) > x.size+traceChunkEntries || int64(most) < x.rows/blockRows { // only the last chunk is short, and each block has an entry
		return nil, errDamaged
	}
	m := &TraceMap{rows: x.rows, bucketBits: bucketBits, entries: make([]uint32, 0, most)}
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

// TraceHashes stand for some traces in any number of maps.
type TraceHashes []uint32

// HashTraces takes their ids.
func HashTraces(ids ...string) TraceHashes {
	hashes := make(TraceHashes, len(ids))
	for i, id := range ids {
		hashes[i] = uint32(traceHash(id))
	}
	return hashes
}

// Rows returns the rows that may belong to any of some traces, as the sidecar would.
func (m *TraceMap) Rows(hashes TraceHashes) intervals.Set {
	var blocks []intervals.Span
	// Nearly all the time is spent waiting for memory. In short loops of their own, those waits overlap.
	var buckets [64]struct{ start, end, first uint32 }
	for batch := range slices.Chunk(hashes, len(buckets)) {
		for i, hash := range batch {
			bucket := hash >> (32 - m.bucketBits)
			buckets[i].start, buckets[i].end = m.starts[bucket], m.starts[bucket+1]
		}
		for i := range batch {
			if b := &buckets[i]; int(b.start) < len(m.entries) {
				b.first = m.entries[b.start]
			}
		}
		for i, hash := range batch {
			b, wanted := buckets[i], hash<<m.bucketBits
			if b.first>>m.bucketBits > wanted>>m.bucketBits { // a bucket is sorted
				continue
			}
			for _, entry := range m.entries[b.start:b.end] {
				if block := entry ^ wanted; block>>m.bucketBits == 0 {
					blocks = append(blocks, rowsOfBlock(int64(block), m.rows))
				}
			}
		}
	}
	return intervals.Of(blocks...)
}
