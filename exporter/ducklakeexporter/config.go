package ducklakeexporter

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/table/schema"
)

const (
	minBuffer = 64 * bytesize.KiB
	// maxBuffer keeps the length of a record in the write-ahead log within 32 bits.
	maxBuffer = 2 * bytesize.GiB
	// maxInlineRows bounds how long one slice holds the write gate.
	maxInlineRows = 10_000
)

// Config is the configuration of the ducklake exporter.
type Config struct {
	// Lake is the lake extension to write to.
	Lake component.ID `mapstructure:"lake"`
	// Tenant is the DuckLake schema for rows that came with no token. By default it is main, or none if login is on.
	Tenant string `mapstructure:"tenant"`
	// Ack is "wal" to acknowledge once the write-ahead log is synced, or "commit" to wait for the snapshot.
	Ack string `mapstructure:"ack"`
	// FlushInterval is the longest that rows wait for a flush.
	FlushInterval time.Duration `mapstructure:"flush_interval"`
	// FlushBatchSize is the number of waiting rows that starts a flush at once.
	FlushBatchSize int `mapstructure:"flush_batch_size"`
	// MaxBufferBytes bounds the rows that no snapshot holds yet. Past it, senders are told to retry.
	MaxBufferBytes bytesize.Size `mapstructure:"max_buffer_bytes"`
	// InlineRows is the size below which a flush's rows for a table and a day go into the catalog. Zero turns that off.
	InlineRows int `mapstructure:"inline_rows"`

	_ struct{} // keeps literals keyed, so that fields can be added
}

// Validate implements xconfmap.Validator.
func (c *Config) Validate() error {
	ack := writer.Ack(c.Ack)
	switch {
	case ack != writer.AckWAL && ack != writer.AckCommit:
		return fmt.Errorf("ack is %q and must be %s or %s", c.Ack, writer.AckWAL, writer.AckCommit)
	case c.FlushInterval < time.Millisecond:
		return fmt.Errorf("flush_interval is %s and must be at least 1ms; give it a unit, as in 1s", c.FlushInterval)
	case c.FlushBatchSize < 1:
		return errors.New("flush_batch_size must be at least 1")
	case c.MaxBufferBytes < minBuffer || c.MaxBufferBytes > maxBuffer:
		return fmt.Errorf("max_buffer_bytes is %s and must be from %s to %s", c.MaxBufferBytes, minBuffer, maxBuffer)
	case c.InlineRows < 0 || c.InlineRows > maxInlineRows:
		return fmt.Errorf("inline_rows must be from 0 to %d", maxInlineRows)
	}
	return schema.CheckTenant(cmp.Or(c.Tenant, schema.DefaultTenant))
}

func (c *Config) settings() writer.Settings {
	return writer.Settings{
		Ack: writer.Ack(c.Ack), FlushInterval: c.FlushInterval, FlushRows: c.FlushBatchSize,
		MaxBufferBytes: int64(c.MaxBufferBytes), InlineRows: c.InlineRows,
	}
}
