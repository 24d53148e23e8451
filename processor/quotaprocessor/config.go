package quotaprocessor

import (
	"errors"

	"go.opentelemetry.io/collector/component"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Config is the configuration of the quota processor.
type Config struct {
	// Lake is the lake extension whose tenants are measured.
	Lake component.ID `mapstructure:"lake"`
	// Tenant is charged for data that came with no token.
	Tenant string `mapstructure:"tenant"`
	// Default applies to each tenant by itself.
	Default Limits `mapstructure:"default"`
	// Tenants override what they name of Default.
	Tenants map[string]Limits `mapstructure:"tenants"`

	_ struct{} // keeps literals keyed, so that fields can be added
}

// Limits are over all signals together. Zero is no limit.
type Limits struct {
	RowsPerSecond *int64 `mapstructure:"rows_per_second"`
	// BytesPerSecond counts uncompressed OTLP protobuf.
	BytesPerSecond *bytesize.Size `mapstructure:"bytes_per_second"`
	// StoredBytes counts live files, sidecars and inlined rows.
	StoredBytes *bytesize.Size `mapstructure:"stored_bytes"`

	_ struct{}
}

// Validate implements xconfmap.Validator.
func (c *Config) Validate() error {
	for tenant := range c.Tenants {
		if err := schema.CheckTenant(tenant); err != nil {
			return err
		}
	}
	return schema.CheckTenant(c.Tenant)
}

// Validate implements xconfmap.Validator.
func (l Limits) Validate() error {
	set := l.over(quota.Limits{})
	if min(set.RowsPerSecond, set.BytesPerSecond, set.StoredBytes) < 0 {
		return errors.New("a limit must not be negative; 0 is no limit")
	}
	return nil
}

// over returns base with the limits that l names in place of its own.
func (l Limits) over(base quota.Limits) quota.Limits {
	if l.RowsPerSecond != nil {
		base.RowsPerSecond = *l.RowsPerSecond
	}
	if l.BytesPerSecond != nil {
		base.BytesPerSecond = int64(*l.BytesPerSecond)
	}
	if l.StoredBytes != nil {
		base.StoredBytes = int64(*l.StoredBytes)
	}
	return base
}

func (c *Config) limiter() *quota.Limiter {
	limiter := &quota.Limiter{Default: c.Default.over(quota.Limits{}), Tenants: map[string]quota.Limits{}}
	for tenant, own := range c.Tenants {
		limiter.Tenants[tenant] = own.over(limiter.Default)
	}
	return limiter
}
