package writer

import (
	"errors"
	"fmt"
	"time"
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
	Ack: AckWAL, FlushInterval: time.Second, FlushRows: 100_000, MaxBufferBytes: 256 << 20, InlineRows: 200,
}

// Refusal is a request that was not stored and should be sent again.
type Refusal struct {
	// Overloaded means that the buffer is full. Otherwise storage failed or Tarn is stopping.
	Overloaded bool
	// FromStorage means that Cause may name any tenant's file.
	FromStorage bool
	RetryAfter  time.Duration
	Cause       error
}

func (r *Refusal) Error() string {
	return r.Cause.Error() + "; the request was not stored, so send it again"
}

func (r *Refusal) Unwrap() error { return r.Cause }

// retryAfter is about one flush, and the least that HTTP's Retry-After can say.
const retryAfter = time.Second

// guardRetryAfter is longer, since room on a disk does not return by itself.
const guardRetryAfter = 5 * time.Second

func refuse(cause error) *Refusal { return &Refusal{RetryAfter: retryAfter, Cause: cause} }

// ErrTooLarge is a request that can never be stored.
var ErrTooLarge = errors.New("the request is too large")

var errStopping = errors.New("the server is stopping")

func tooLarge(r *request, settings Settings) error {
	return fmt.Errorf("%w: its %d records take %d bytes as rows, and max_buffer_bytes is %d; send smaller batches",
		ErrTooLarge, r.rows, r.size(), settings.MaxBufferBytes)
}
