package lakeextension

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/cores"
	"github.com/tarnhq/tarn/internal/base/memory"
	"github.com/tarnhq/tarn/internal/db/postgres"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/query/worker"
)

// minMemory is about what DuckDB needs to scan one row group of each table.
const minMemory = 64 * bytesize.MiB

// threadMemory is what each of DuckDB's threads needs. More threads than memory allows would make queries fail.
const threadMemory = 32 * bytesize.MiB

// Config is the configuration of the lake extension.
type Config struct {
	// Directory is the data directory. It is created if it does not exist.
	Directory string `mapstructure:"directory"`
	// Catalog, if set, is a PostgreSQL database in which several nodes share the lake.
	Catalog configopaque.String `mapstructure:"catalog"`
	// Lease is how long one of those nodes can be silent before the others go on without it.
	Lease time.Duration `mapstructure:"lease"`
	// S3, if set, keeps the data files in a bucket.
	S3 *S3Config `mapstructure:"s3"`
	// Cache bounds the local copies of what is in that bucket.
	Cache CacheConfig `mapstructure:"cache"`
	// MemoryLimit caps DuckDB's memory. Zero means its share of Tarn's.
	MemoryLimit bytesize.Size `mapstructure:"memory_limit"`
	// SpillLimit caps the disk that queries use when they exceed MemoryLimit.
	SpillLimit bytesize.Size `mapstructure:"spill_limit"`
	// Threads is the number of DuckDB's threads. Zero means the processors available, as far as memory allows.
	Threads int `mapstructure:"threads"`
	// Readers is the number of queries that run at once.
	Readers int `mapstructure:"readers"`
	// Intake bounds the requests of the receivers that name this extension as a middleware.
	Intake IntakeConfig `mapstructure:"intake"`
	// SalvageWAL accepts the loss of damaged records in the write-ahead log, and replays the rest.
	SalvageWAL bool `mapstructure:"salvage_wal"`

	_ struct{} // keeps literals keyed, so that fields can be added
}

// Validate implements xconfmap.Validator.
func (c *Config) Validate() error {
	switch {
	case c.Directory == "":
		return errors.New("directory must not be empty")
	case c.MemoryLimit != 0 && c.MemoryLimit < minMemory:
		return fmt.Errorf("memory_limit is %s and must be at least %s; give it a unit, as in 2GiB", c.MemoryLimit, minMemory)
	case c.SpillLimit < 0:
		return errors.New("spill_limit must not be negative")
	case c.Threads < 0:
		return errors.New("threads must not be negative")
	case c.Readers < 1:
		return errors.New("readers must be at least 1")
	case c.Intake.MaxBytes != 0 && c.Intake.MaxBytes < bytesize.MiB:
		return fmt.Errorf("intake.max_bytes is %s and must be at least 1 MiB; give it a unit, as in 512MiB", c.Intake.MaxBytes)
	case c.Intake.Timeout < time.Millisecond:
		return fmt.Errorf("intake.timeout is %s and must be at least 1ms; give it a unit, as in 30s", c.Intake.Timeout)
	case c.Lease < time.Second:
		return fmt.Errorf("lease is %s and must be at least 1s; give it a unit, as in 15s", c.Lease)
	case c.Catalog == "":
		return nil
	case c.S3 == nil:
		return errors.New("a catalog in PostgreSQL needs s3, so that every node sees the same files")
	}
	if err := postgres.Check(string(c.Catalog)); err != nil {
		return fmt.Errorf("catalog: %w", err)
	}
	return nil
}

func (c *Config) engineOptions() session.Options {
	limit := cmp.Or(c.MemoryLimit, memory.DuckDB.Size())
	options := session.Options{
		MemoryBytes: int64(limit),
		SpillBytes:  int64(c.SpillLimit),
		Threads:     cmp.Or(c.Threads, min(cores.Count(), int(limit/threadMemory))),
		Readers:     c.Readers,
	}
	if c.MemoryLimit != 0 {
		options.WorkerBytes = worker.MemoryFor(int64(c.MemoryLimit))
	}
	return options
}
