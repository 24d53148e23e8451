package schedule

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/common/model"

	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// Settings say when maintenance runs, and what it keeps.
type Settings struct {
	MergeInterval time.Duration `json:"merge_interval"`
	CycleInterval time.Duration `json:"cycle_interval"`
	Kept
	// Chosen, if set, takes the place of Kept: the Runner completes it with what the lake last had, and stores the result.
	Chosen *Choices `json:"-"`
	// Notice is set while Kept waits to come into force.
	Notice *Notice `json:"notice,omitempty"`
	// MinFreeBytes is the free-disk floor. If nil, it depends on the size of the disk.
	MinFreeBytes   *int64        `json:"min_free_bytes"`
	RollupInterval time.Duration `json:"rollup_interval"`
	RollupLag      time.Duration `json:"rollup_lag"`
	// RollupsOnly leaves the lake to other nodes, as a read replica does.
	RollupsOnly bool `json:"-"`
	// AwaitsStart makes requests wait for Start, since until then the configuration may yet be refused.
	AwaitsStart bool `json:"-"`
}

// Kept is the settings that decide what is removed. They belong to the lake, and outlast the start that set them.
type Kept struct {
	Retention     retention.Policy `json:"retention"`
	KeepSnapshots time.Duration    `json:"keep_snapshots"`
}

func (k Kept) describe() string {
	return fmt.Sprintf("%s, snapshots.keep=%s", k.Retention, model.Duration(k.KeepSnapshots))
}

func (k Kept) equal(other Kept) bool {
	return encodeSettings(Settings{Kept: k}) == encodeSettings(Settings{Kept: other})
}

// DefaultSettings are the maintenance extension's. Their Kept is only a new lake's.
var DefaultSettings = Settings{
	MergeInterval: 10 * time.Second, CycleInterval: time.Hour,
	Kept:           Kept{Retention: retention.Policy{MaxAge: 720 * time.Hour, GraceFollowsAge: true}, KeepSnapshots: 15 * time.Minute},
	RollupInterval: 5 * time.Second, RollupLag: 10 * time.Second,
}

// floor leaves room, by default, for a full buffer to be flushed and for a merge.
// It is never so low that ingest could take what the reserve frees.
func (s Settings) floor(diskBytes int64) int64 {
	if s.MinFreeBytes != nil {
		return max(*s.MinFreeBytes, lake.ReserveBytes)
	}
	return max(min(512<<20, diskBytes/5), lake.ReserveBytes)
}

// MetadataReader reads a key of the catalog's metadata.
type MetadataReader interface {
	Metadata(ctx context.Context, key string) (string, error)
}

// Updater changes the catalog without making a snapshot.
type Updater interface {
	Update(ctx context.Context, caller lake.Caller, update func(*catalog.Tx) error) error
}

func setMetadata(ctx context.Context, l Updater, caller lake.Caller, key, value string) error {
	return l.Update(ctx, caller, func(tx *catalog.Tx) error {
		tx.Set(key, value)
		return nil
	})
}
