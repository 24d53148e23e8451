package maintenanceextension

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/timeparse"
	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Config is the configuration of the maintenance extension.
type Config struct {
	// Lake is the lake extension to maintain.
	Lake component.ID `mapstructure:"lake"`
	// MergeInterval is the time between the passes that join small files.
	MergeInterval timeparse.Duration `mapstructure:"merge_interval"`
	// CycleInterval is the time between the passes that compact whole days and apply retention.
	CycleInterval timeparse.Duration `mapstructure:"cycle_interval"`
	Retention     RetentionConfig    `mapstructure:"retention"`
	Snapshots     SnapshotsConfig    `mapstructure:"snapshots"`
	Rollups       RollupsConfig      `mapstructure:"rollups"`
	// RollupsOnly makes this node a read replica, which leaves the lake itself to others.
	RollupsOnly bool `mapstructure:"rollups_only"`

	_ struct{} // keeps literals keyed, so that fields can be added
}

// RetentionConfig says how much data stays. But for MinFreeBytes, which is about this node's disk,
// what is nil or absent stays as the lake last had it.
type RetentionConfig struct {
	// MaxAge is how old rows may be. Zero keeps them for ever.
	MaxAge *timeparse.Duration `mapstructure:"max_age"`
	// Grace is how long rows stay after they arrive, however old they are. By default it is their own MaxAge.
	Grace *Age `mapstructure:"grace"`
	// MaxBytes bounds the live data of all tenants together. Zero is no bound.
	MaxBytes *bytesize.Size `mapstructure:"max_bytes"`
	// MinFreeBytes is the free disk space below which telemetry is refused. If nil, it is 512 MiB or a fifth of the disk, whichever is less.
	MinFreeBytes *bytesize.Size `mapstructure:"min_free_bytes"`
	// Signals has other ages for traces, logs or metrics.
	Signals map[string]SignalRetention `mapstructure:"signals"`
	// Tenants has other ages for tenants. They win over Signals.
	Tenants map[string]TenantRetention `mapstructure:"tenants"`

	_ struct{}
}

// SignalRetention is the age for one signal.
type SignalRetention struct {
	MaxAge *Age `mapstructure:"max_age"`

	_ struct{}
}

// TenantRetention is the ages for one tenant.
type TenantRetention struct {
	MaxAge  *Age                       `mapstructure:"max_age"`
	Signals map[string]SignalRetention `mapstructure:"signals"`

	_ struct{}
}

// SnapshotsConfig sets the time-travel window.
type SnapshotsConfig struct {
	// Keep is how long a snapshot, and the files that only it has, stay after the next is made. If nil, it is what the lake last had.
	Keep *timeparse.Duration `mapstructure:"keep"`

	_ struct{}
}

// RollupsConfig paces the rollups.
type RollupsConfig struct {
	// Interval is the least time between passes.
	Interval timeparse.Duration `mapstructure:"interval"`
	// Lag is how far behind the present they claim to reach, which is how long data may take to arrive.
	Lag timeparse.Duration `mapstructure:"lag"`

	_ struct{}
}

// Validate implements xconfmap.Validator.
func (c *Config) Validate() error {
	r := c.Retention
	_, err := r.overrides()
	// A size of a few bytes, like an age of a few nanoseconds, is a forgotten unit that would delete everything.
	if r.MaxBytes != nil && *r.MaxBytes != 0 && *r.MaxBytes < bytesize.KiB {
		err = errors.Join(err, fmt.Errorf("retention.max_bytes is %d bytes; give it a unit, as in 50GiB, or use 0 for no limit", *r.MaxBytes))
	}
	if r.MinFreeBytes != nil && *r.MinFreeBytes < 0 {
		err = errors.Join(err, errors.New("retention.min_free_bytes must not be negative"))
	}
	return errors.Join(err,
		checkDuration("merge_interval", c.MergeInterval, false), checkDuration("cycle_interval", c.CycleInterval, false),
		checkIfSet("retention.max_age", r.MaxAge), r.Grace.check("retention.grace"), checkIfSet("snapshots.keep", c.Snapshots.Keep),
		checkDuration("rollups.interval", c.Rollups.Interval, false), checkDuration("rollups.lag", c.Rollups.Lag, true))
}

func checkDuration(name string, d timeparse.Duration, mayBeZero bool) error {
	if time.Duration(d) < time.Millisecond && (d != 0 || !mayBeZero) {
		return fmt.Errorf("%s is %s and must be at least 1ms; give it a unit, as in 10s, 12h or 30d", name, d)
	}
	return nil
}

func checkIfSet(name string, d *timeparse.Duration) error {
	if d == nil {
		return nil
	}
	return checkDuration(name, *d, true)
}

var tableOfSignal = map[string]string{"traces": "spans", "spans": "spans", "logs": "logs", "metrics": "metrics"}

// overrides gives the ages by the keys of retention.Policy: "tenant.table", with either part left out for all.
func (r RetentionConfig) overrides() (ages map[string]time.Duration, err error) {
	ages = map[string]time.Duration{}
	set := func(path, key string, age *Age) {
		if _, twice := ages[key]; twice {
			err = errors.Join(err, fmt.Errorf("%s: traces and spans are the same signal; give one", path))
		} else if age != nil {
			ages[key] = time.Duration(*age)
			err = errors.Join(err, age.check(path+".max_age"))
		}
	}
	setSignals := func(path, tenant string, signals map[string]SignalRetention) {
		for signal, override := range signals {
			if tableOfSignal[signal] == "" {
				err = errors.Join(err, fmt.Errorf("%s.signals has %q; the signals are traces, logs and metrics", path, signal))
			}
			set(path+".signals."+signal, tenant+"."+tableOfSignal[signal], override.MaxAge)
		}
	}
	setSignals("retention", "", r.Signals)
	for tenant, override := range r.Tenants {
		err = errors.Join(err, schema.CheckTenant(tenant))
		set("retention.tenants."+tenant, tenant+".", override.MaxAge)
		setSignals("retention.tenants."+tenant, tenant, override.Signals)
	}
	return ages, err
}

// Settings is the configuration as maintenance takes it.
func (c *Config) Settings() (schedule.Settings, error) {
	r := c.Retention
	overrides, err := r.overrides()
	return schedule.Settings{
		MergeInterval: time.Duration(c.MergeInterval), CycleInterval: time.Duration(c.CycleInterval),
		Chosen: &schedule.Choices{
			Retention:     retention.Choices{MaxAge: (*time.Duration)(r.MaxAge), Grace: (*time.Duration)(r.Grace), MaxBytes: (*int64)(r.MaxBytes), Overrides: overrides},
			KeepSnapshots: (*time.Duration)(c.Snapshots.Keep),
		},
		MinFreeBytes:   (*int64)(r.MinFreeBytes),
		RollupInterval: time.Duration(c.Rollups.Interval), RollupLag: time.Duration(c.Rollups.Lag), RollupsOnly: c.RollupsOnly,
	}, err
}
