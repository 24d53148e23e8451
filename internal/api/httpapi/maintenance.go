package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/ops/backup"
	"github.com/tarnhq/tarn/internal/ops/filelist"
	"github.com/tarnhq/tarn/internal/ops/repair"
)

// The operator's routes.
const (
	RunPath        = "/api/v1/maintenance/run"
	VerifyPath     = "/api/v1/maintenance/verify"
	QuarantinePath = "/api/v1/maintenance/quarantine"
	ReindexPath    = "/api/v1/maintenance/reindex"
	BackupPath     = "/api/v1/maintenance/backup"
	FileListPath   = "/api/v1/maintenance/files"
)

// MaintenanceRequest names a task to run now.
type MaintenanceRequest struct {
	Task   schedule.Task `json:"task" enum:"flush,merge,rollup,cycle" doc:"Each begins with a flush, which makes every acknowledged record visible"`
	DryRun bool          `json:"dry_run,omitempty" doc:"Of a cycle: after the flush, only say which rows would go"`
}

// MaintenanceResponse comes when the task is done.
type MaintenanceResponse struct {
	Task     schedule.Task `json:"task"`
	Snapshot int64         `json:"snapshot" doc:"The newest snapshot afterwards"`
	schedule.Result
	WouldRemove *schedule.DryRun `json:"would_remove,omitempty" doc:"Only in a dry run, whose totals are in removed"`
}

// DryRunResponse is the response to a dry run of the cycle.
func DryRunResponse(snapshot int64, plan schedule.DryRun) MaintenanceResponse {
	return MaintenanceResponse{Task: schedule.Cycle, Snapshot: snapshot, Result: schedule.Result{Removed: plan.Removed()}, WouldRemove: &plan}
}

// RepairRequest says whether to act.
type RepairRequest struct {
	DryRun bool `json:"dry_run,omitempty"`
}

// BackupRequest says where to write.
type BackupRequest struct {
	Directory string `json:"directory" doc:"An absolute path on the server: empty, absent, or an earlier backup of this lake"`
}

func (s *server) registerMaintenance() {
	post(s, access.AdministerAll, "runMaintenance", RunPath, "Run a task now", func(ctx context.Context, in MaintenanceRequest) (out MaintenanceResponse, err error) {
		if in.DryRun {
			return s.dryRun(ctx, in.Task)
		}
		out.Task = in.Task
		out.Snapshot, out.Result, err = s.Tasks.Run(ctx, in.Task)
		return out, err
	})
	register(s, access.AdministerAll, huma.Operation{OperationID: "verify", Method: http.MethodPost, Path: VerifyPath, Summary: "Check every file, sidecar and inlined row"},
		func(ctx context.Context, _ *struct{}) (*jsonBody[repair.Verification], error) {
			found, err := s.Operator.Verify(ctx)
			return &jsonBody[repair.Verification]{found}, err
		})
	post(s, access.AdministerAll, "quarantine", QuarantinePath, "Take unreadable files out of the lake", func(ctx context.Context, in repair.QuarantineOptions) (repair.Mending, error) {
		if !in.DryRun {
			s.audit(ctx, "lake.quarantine", "")
		}
		return s.Operator.Quarantine(ctx, in)
	})
	post(s, access.AdministerAll, "reindex", ReindexPath, "Write missing and damaged sidecars again", func(ctx context.Context, in RepairRequest) (repair.Mending, error) {
		if !in.DryRun {
			s.audit(ctx, "lake.reindex", "")
		}
		return s.Operator.Reindex(ctx, in.DryRun)
	})
	post(s, access.AdministerAll, "backup", BackupPath, "Back up to a directory on the server", func(ctx context.Context, in BackupRequest) (backup.Summary, error) {
		s.audit(ctx, "lake.backup", in.Directory)
		return s.Operator.Backup(ctx, in.Directory)
	})
	post(s, access.AdministerAll, "listDataFiles", FileListPath, "List the Parquet files of a snapshot", func(ctx context.Context, in filelist.FilesRequest) (filelist.FileList, error) {
		if in.Hold != "" {
			s.audit(ctx, "lake.hold", in.Hold)
		}
		return s.Operator.ListFiles(ctx, in)
	})
}

func (s *server) dryRun(ctx context.Context, task schedule.Task) (MaintenanceResponse, error) {
	if err := task.CheckDryRun(); err != nil {
		return MaintenanceResponse{}, err
	}
	snapshot, plan, err := s.Tasks.DryRun(ctx)
	return DryRunResponse(snapshot, plan), err
}

// audit notes an operator's action as it begins. A failure stops nothing, since a repair may be for a full disk.
func (s *server) audit(ctx context.Context, action, target string) {
	c, err := s.Control()
	if err != nil {
		return // without the control extension there is no audit log
	}
	err = c.Store.Change(ctx, func(tx store.Tx) error { return tx.Audit(ctx, access.AllTenants, action, target) })
	if err != nil {
		s.Logger.Warn("The audit log could not be written.", zap.String("action", action), zap.Error(err))
	}
}
