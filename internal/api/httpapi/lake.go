package httpapi

import (
	"context"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/maintenance/health"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// LakeResponse is the lake's health now.
type LakeResponse struct {
	health.Status
	Tables []catalog.TableUsage `json:"tables"`
	Gate   []lake.GateTime      `json:"gate" doc:"Since the start"`
}

func (s *server) registerLake() {
	get(s, access.ViewAll, "getLake", "/api/v1/lake", "The lake's health now", func(ctx context.Context, _ *struct{}) (out LakeResponse, err error) {
		runner, err := s.Tasks.Runner()
		if err != nil {
			return out, err
		}
		out.Gate = orEmpty(s.Lake.GateTimes())
		out.Status, out.Tables, err = runner.Health.Status(ctx)
		return out, err
	})
	registerHistory(s, "listSnapshotRates", "snapshots", "Snapshots in each minute of the last day", Lake.SnapshotRates)
	registerHistory(s, "listStorage", "storage", "Each tenant's size, hourly, for 35 days", Lake.StorageSamples)
	registerHistory(s, "listActivity", "activity", "Rows, bytes and commits by tenant and hour, for 35 days", Lake.Activity)
	registerHistory(s, "listCompactions", "compactions", "The latest merges", Lake.Compactions)
}

// registerHistory adds a route for one of the lake's series of past figures.
func registerHistory[Row any](s *server, id, name, summary string, list func(Lake, context.Context) ([]Row, error)) {
	get(s, access.ViewAll, id, "/api/v1/lake/"+name, summary, func(ctx context.Context, _ *struct{}) ([]Row, error) {
		rows, err := list(s.Lake, ctx)
		return orEmpty(rows), err
	})
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
