package httpapi

import (
	"context"
	"net/http"

	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/control/sso"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/ingest/senders"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/monitor/alert"
	"github.com/tarnhq/tarn/internal/monitor/dashboard"
	"github.com/tarnhq/tarn/internal/ops/backup"
	"github.com/tarnhq/tarn/internal/ops/filelist"
	"github.com/tarnhq/tarn/internal/ops/repair"
	"github.com/tarnhq/tarn/internal/query/explore"
	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// Parts is all that the routes can reach. The query extension fills it in. A route calls
// its part only when a request comes, so the routes can be listed with none.
type Parts struct {
	Lake     Lake
	Engine   *session.Engine
	Explorer *explore.Explorer
	PromQL   *metrics.Store
	Panels   dashboard.Runner
	Tasks    schedule.OnDemand
	Operator Operator
	Senders  *senders.Registry
	// Accepting says why telemetry is being refused, or returns nil.
	Accepting func() error
	// QuotaOf gives a tenant's limits.
	QuotaOf func(tenant string) quota.Limits
	// StoredSettings gives those of the lake's maintainer, which may be another node.
	StoredSettings func(context.Context) (schedule.Settings, error)
	// OwnMetrics serves /metrics.
	OwnMetrics http.Handler

	// These come from optional extensions, which may start after the API. Each returns an error for the caller
	// while its extension is absent.
	Control func() (Control, error)
	Alerts  func() (*alert.Service, error)
}

// Lake is what the routes read from the lake itself.
type Lake interface {
	Directory() lake.Directory
	Epoch(ctx context.Context) (string, error)
	Tables(ctx context.Context) ([]catalog.Table, error)
	TenantSizes(ctx context.Context) (map[string]int64, error)
	SpreadSnapshots(ctx context.Context, limit int64) ([]catalog.KeptSnapshot, error)
	SnapshotRates(ctx context.Context) ([]catalog.SnapshotRate, error)
	StorageSamples(ctx context.Context) ([]catalog.StorageSample, error)
	Activity(ctx context.Context) ([]catalog.Activity, error)
	Compactions(ctx context.Context) ([]catalog.Compaction, error)
	GateTimes() []lake.GateTime
}

// Operator is the operator's jobs, each bound to the lake.
type Operator struct {
	Verify     func(ctx context.Context) (repair.Verification, error)
	Quarantine func(ctx context.Context, options repair.QuarantineOptions) (repair.Mending, error)
	Reindex    func(ctx context.Context, dryRun bool) (repair.Mending, error)
	Backup     func(ctx context.Context, directory string) (backup.Summary, error)
	ListFiles  func(ctx context.Context, request filelist.FilesRequest) (filelist.FileList, error)
}

// Control is what the routes use of the control extension.
type Control struct {
	Store      *store.Store
	Accounts   *accounts.Service
	Documents  *documents.Store
	Dashboards *documents.Collection[dashboard.Dashboard]
	// SSO is nil unless a provider is configured.
	SSO *sso.Provider
}
