package memory

import (
	"cmp"

	"github.com/tarnhq/tarn/internal/base/bytesize"
)

// Share is a part of the one memory budget, which is Available.
type Share struct {
	// parts is out of allParts of what the program itself leaves.
	parts bytesize.Size
	// least is what the work cannot do without, and most what it has no use for. Zero is no bound.
	least, most bytesize.Size
}

const (
	allParts = 32
	// programBytes is what the server takes beside the shares: the pages of its code, its stacks, and SQLite.
	programBytes = 96 * bytesize.MiB
)

// These divide the budget.
var (
	// Heap is the limit of Go's heap.
	Heap = Share{parts: 15}
	// DuckDB is for the queries that Tarn writes itself, which run in the server.
	DuckDB = Share{parts: 5, least: 64 * bytesize.MiB}
	// Rollups is for the DuckDB that computes and holds the rollups.
	Rollups = Share{parts: 2, least: 48 * bytesize.MiB, most: 2 * bytesize.GiB}
	// Workers is the resident memory of all the processes that run users' SQL, their code included.
	Workers = Share{parts: 10, least: 128 * bytesize.MiB}
)

// These divide Heap. They are seldom full at once, and what they leave is for garbage.
var (
	// Intake is for OTLP requests that are being read and decoded.
	Intake = Share{parts: 6, most: bytesize.GiB}
	// Buffer is for rows that no snapshot holds yet.
	Buffer = Share{parts: 2, most: 256 * bytesize.MiB}
	// Flushes is for the rows that are being encoded.
	Flushes = Share{parts: 1, most: 384 * bytesize.MiB}
	// Merges is for the rows that a merge sorts at once.
	Merges = Share{parts: 1, most: 48 * bytesize.MiB}
	// Caches is for all of base/cache. More than its most would only make Tarn look larger.
	Caches = Share{parts: 2, most: 256 * bytesize.MiB}
	// PromQL is for the samples and labels of all running queries.
	PromQL = Share{parts: 3, most: 2 * bytesize.GiB}
)

// Size is the share of this process's budget.
func (s Share) Size() bytesize.Size { return s.Of(Available()) }

// Of is the share of a given budget, in whole MiB.
func (s Share) Of(budget bytesize.Size) bytesize.Size {
	size := (budget - programBytes) / allParts * s.parts
	size = max(size/bytesize.MiB*bytesize.MiB, s.least)
	return min(size, cmp.Or(s.most, size))
}
