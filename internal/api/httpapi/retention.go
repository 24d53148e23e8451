package httpapi

import (
	"context"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/maintenance/health"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// RetentionResponse says how long rows and snapshots are kept.
type RetentionResponse struct {
	GraceSeconds         float64          `json:"grace_seconds" doc:"How long rows stay after they arrive, however old they are"`
	GraceFollowsAge      bool             `json:"grace_follows_age" doc:"No grace is set, so a table with an age of its own has that as its grace"`
	KeepSnapshotsSeconds float64          `json:"keep_snapshots_seconds"`
	Tables               []TableRetention `json:"tables"`
}

// TableRetention is the age at which one table's rows go.
type TableRetention struct {
	Tenant        string  `json:"tenant"`
	Table         string  `json:"table_name"`
	MaxAgeSeconds float64 `json:"max_age_seconds" doc:"0 if rows never go for their age"`
}

const listedSnapshots = 60

func (s *server) registerRetention() {
	get(s, access.View, "listSnapshots", "/api/v1/sql/snapshots", "Up to 60 snapshots that SQL can read, spread over all that are kept",
		func(ctx context.Context, _ *struct{}) ([]catalog.KeptSnapshot, error) {
			return s.Lake.SpreadSnapshots(ctx, listedSnapshots)
		})
	get(s, access.ViewAll, "getRetention", "/api/v1/lake/retention", "How long rows and snapshots are kept", s.retention)
	get(s, access.ViewAll, "getOutlook", "/api/v1/lake/outlook", "Each table's oldest rows, what expires next, and where the size will level off", s.outlook)
}

func (s *server) outlook(ctx context.Context, _ *struct{}) (health.Outlook, error) {
	runner, err := s.Tasks.Runner()
	if err != nil {
		return health.Outlook{}, err
	}
	return runner.Health.Outlook(ctx)
}

func (s *server) retention(ctx context.Context, _ *struct{}) (RetentionResponse, error) {
	settings, err := s.StoredSettings(ctx)
	if err != nil {
		return RetentionResponse{}, err
	}
	tables, err := s.Lake.Tables(ctx)
	policy := settings.Retention
	out := RetentionResponse{policy.RuleFor(policy.MaxAge).Grace.Seconds(), policy.GraceFollowsAge, settings.KeepSnapshots.Seconds(), []TableRetention{}}
	for _, table := range tables {
		out.Tables = append(out.Tables, TableRetention{table.Tenant, table.Schema.Name, policy.For(table).MaxAge.Seconds()})
	}
	return out, err
}
