package schedule

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// storedVersion is absent from the settings that format 1 stored.
const storedVersion = 2

// stored is the value of catalog.MaintenanceKey.
type stored struct {
	Version int `json:"version"`
	Settings
}

func encodeSettings(settings Settings) string {
	text, _ := json.Marshal(stored{storedVersion, settings}) // it has only numbers and a time
	return string(text)
}

// decodeSettings reports whether text holds any. If not, the settings that it returns remove no rows.
func decodeSettings(text string) (settings Settings, known bool) {
	unknown := DefaultSettings
	unknown.Retention = retention.Policy{GraceFollowsAge: true}
	var found stored
	if err := json.Unmarshal([]byte(text), &found); err != nil {
		return unknown, false
	}
	if found.Version == 0 {
		found.Retention = withoutOldDefaultGrace(found.Retention)
	}
	return found.Settings, true
}

// withoutOldDefaultGrace undoes the grace of a day that format 1 stored when none was set. Whoever did
// set a day still has it in the configuration. Under a shorter age it stays as a minimum, or rows would go sooner than before.
func withoutOldDefaultGrace(p retention.Policy) retention.Policy {
	const oldDefault = 24 * time.Hour
	if p.Grace != oldDefault {
		return p
	}
	p.GraceFollowsAge = true
	ages := slices.AppendSeq([]time.Duration{p.MaxAge}, maps.Values(p.Overrides))
	if !slices.ContainsFunc(ages, func(age time.Duration) bool { return age > 0 && age < oldDefault }) {
		p.Grace = 0
	}
	return p
}

// StoredSettings are those that the lake was last served with, for other nodes and for a command that runs
// while Tarn is stopped. If it never was, they remove no rows: the defaults may not be what its owner wants.
func StoredSettings(ctx context.Context, l MetadataReader) (Settings, error) {
	text, err := l.Metadata(ctx, catalog.MaintenanceKey)
	settings, _ := decodeSettings(text)
	return settings, err
}
