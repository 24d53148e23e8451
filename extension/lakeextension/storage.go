package lakeextension

import (
	"fmt"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// minCache catches a size without a unit.
const minCache = bytesize.MiB

// S3Config locates the bucket that holds the data files.
type S3Config = blob.S3Settings

// CacheConfig is the configuration of query/cache/, which only a lake in a bucket uses.
type CacheConfig struct {
	// MaxBytes bounds it. Zero means 10 GiB, or half the free space if that is less.
	MaxBytes bytesize.Size `mapstructure:"max_bytes"`

	_ struct{} // keeps literals keyed, so that fields can be added
}

// Validate implements xconfmap.Validator.
func (c CacheConfig) Validate() error {
	if c.MaxBytes != 0 && c.MaxBytes < minCache {
		return fmt.Errorf("max_bytes is %s and must be at least %s; give it a unit, as in 10GiB", c.MaxBytes, minCache)
	}
	return nil
}

// Storage says where the configuration keeps the data files.
func (c *Config) Storage() lake.Storage {
	if c.S3 == nil {
		return lake.Storage{}
	}
	return lake.Storage{S3: *c.S3, CacheBytes: int64(c.Cache.MaxBytes)}
}
