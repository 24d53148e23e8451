package worker

import "github.com/tarnhq/tarn/internal/base/bytesize"

const (
	// programBytes is what a worker takes beside DuckDB's data: Go's heap, stacks, watchMargin, and the code in use when memory is short.
	programBytes = int64(32 * bytesize.MiB)
	// minPartBytes leaves DuckDB about what it needs to scan a row group of each table. Less memory means fewer workers.
	minPartBytes = int64(144 * bytesize.MiB)
	// threadBytes is what each of DuckDB's threads needs in order to spill.
	threadBytes = int64(64 * bytesize.MiB)
)

// duckDBBytes is DuckDB's own limit in a process with so much memory. A fifth is left for what DuckDB
// does not count, so that a large query spills before its process reaches its limit.
func duckDBBytes(processBytes int64) int64 { return (processBytes - programBytes) / 5 * 4 }

// MemoryFor is the Options.MemoryBytes with which DuckDB's own limit is so many bytes, for a query that has the pool to itself.
func MemoryFor(duckDBBytes int64) int64 { return duckDBBytes/4*5 + programBytes }

// maxIdleBytes is the most that a process may still hold after a query, besides its code, if it is to run another.
func maxIdleBytes(processBytes int64) int64 { return programBytes + duckDBBytes(processBytes)/2 }
