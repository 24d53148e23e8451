package httpapi

import (
	"context"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// RetentionResponse says how long rows and snapshots are kept.
type RetentionResponse struct {
	GraceSeconds         float64          `json:"grace_seconds" doc:"How long rows stay after they arrive, however old they are"`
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
}

func (s *server) retention(ctx context.Context, _ *struct{}) (RetentionResponse, error) {
	settings, err := s.StoredSettings(ctx)
	if err != nil {
		return RetentionResponse{}, err
	}
	tables, err := s.Lake.Tables(ctx)
	out := RetentionResponse{settings.Retention.Grace.Seconds(), settings.KeepSnapshots.Seconds(), []TableRetention{}}
	for _, table := range tables {
		out.Tables = append(out.Tables, TableRetention{table.Tenant, table.Schema.Name, settings.Retention.For(table).MaxAge.Seconds()})
	}
	return out, err
}
