package writer

import (
	"time"

	"github.com/tarnhq/tarn/internal/base/memory"
)

// Ack says when a sender is acknowledged.
type Ack string

// The acknowledgement modes.
const (
	AckWAL    Ack = "wal"    // once the write-ahead log is synced
	AckCommit Ack = "commit" // once a snapshot holds the rows
)

// Settings tune the write path.
type Settings struct {
	Ack            Ack
	FlushInterval  time.Duration
	FlushRows      int
	MaxBufferBytes int64
	// InlineRows is the size below which a table's rows for a day go into the catalog, not a file.
	InlineRows int
}

// DefaultSettings also serve to replay a leftover log before any exporter has started.
var DefaultSettings = Settings{
	Ack: AckWAL, FlushInterval: time.Second, FlushRows: 100_000, MaxBufferBytes: int64(memory.Buffer.Size()), InlineRows: 200,
}
