// Package migrate copies an embedded lake to a bucket and PostgreSQL. It leaves the original as it was.
//
// The files go first, then the application state, and the catalog last. Until that one transaction, no node
// can start on the target, so a run that is interrupted is simply run again.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/ops/repair"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// Target is where a lake goes.
type Target struct {
	// Lake has a CatalogURL. Its Directory is scratch space.
	Lake       lake.Options
	ControlURL string
	// Progress is told what is happening, from one goroutine at a time.
	Progress func(string)
}

// Summary is what the target holds, as verified.
type Summary struct {
	Catalog     string `json:"catalog"`
	DataPath    string `json:"data_path"`
	Files       int64  `json:"files"`
	Rows        int64  `json:"rows"`
	Bytes       int64  `json:"bytes"`
	FilesCopied int64  `json:"files_copied"`
	ControlRows int64  `json:"control_rows"`
}

// Source is the lake that is copied.
type Source interface {
	Directory() lake.Directory
	Store() blob.Store
	IsShared() bool
	LakeID(ctx context.Context) (string, error)
	SnapshotRange(ctx context.Context) (oldest, newest int64, err error)
	AllParts(ctx context.Context, snapshot int64) ([]catalog.Parts, error)
	CopyFile(ctx context.Context, file catalog.File, to io.Writer) error
	ExportCatalog(ctx context.Context, path, dataPath string) (lake.CatalogExport, error)
}

// destination is the target's lake while it is open without a catalog.
type destination interface {
	Directory() lake.Directory
	Store() blob.Store
	CheckFile(ctx context.Context, file catalog.File) error
	ImportCatalog(ctx context.Context, path, origin string) error
}

// migration is one call of Run.
type migration struct {
	Target
	Summary
	from   Source
	to     destination
	lakeID string
	// origin names the source and its newest snapshot, so it changes whenever the source does.
	origin string
	parts  []catalog.Parts
}

// Run needs a source that has flushed, and that nothing else is changing.
func Run(ctx context.Context, from Source, target Target) (Summary, error) {
	m := &migration{Target: target, from: from}
	if err := m.inspectSource(ctx); err != nil {
		return m.Summary, err
	}
	if err := m.copyUnlessDone(ctx); err != nil {
		return m.Summary, err
	}
	err := m.verify(ctx)
	return m.Summary, err
}

func (m *migration) hasControl() bool {
	_, err := os.Stat(m.from.Directory().Control())
	return !errors.Is(err, fs.ErrNotExist)
}

func (m *migration) inspectSource(ctx context.Context) (err error) {
	switch {
	case m.from.IsShared():
		return errs.BadInput.Errorf("this lake is in PostgreSQL already")
	case m.Lake.CatalogURL == "":
		return errs.BadInput.Errorf("the target's configuration must set the lake extension's catalog and s3")
	case m.hasControl() && m.ControlURL == "":
		return errs.BadInput.Errorf("the target's configuration must set the control extension's database, for the users, dashboards and alerts")
	}
	_, newest, err := m.from.SnapshotRange(ctx)
	if err != nil {
		return err
	}
	if m.lakeID, err = m.from.LakeID(ctx); err != nil {
		return err
	}
	m.origin = fmt.Sprint(m.lakeID, " at snapshot ", newest)
	m.parts, err = m.from.AllParts(ctx, newest)
	return err
}

func (m *migration) copyUnlessDone(ctx context.Context) error {
	options := m.Lake
	options.WithoutCatalog = true
	to, err := lake.Open(ctx, options)
	if err != nil {
		return err
	}
	defer to.Close()
	m.to = to
	m.Catalog = to.CatalogLocation()
	m.DataPath = to.Store().Root()
	origin, exists, err := to.ImportedFrom(ctx)
	switch {
	case err != nil:
		return err
	case !exists:
		if err := m.copyAll(ctx); err != nil {
			return err
		}
	case origin == m.origin:
		m.Progress("An earlier run copied everything. Users, dashboards and alerts are as they were then.")
	default:
		return errs.Conflict.Errorf("%s holds a catalog that is not a copy of this lake as it is now; migrate into an empty database and prefix", m.Catalog)
	}
	return to.Store().Delete(ctx, m.markKey())
}

func (m *migration) copyAll(ctx context.Context) error {
	if err := m.copyFiles(ctx); err != nil {
		return err
	}
	if err := m.copyControl(ctx); err != nil {
		return err
	}
	return m.copyCatalog(ctx)
}

func (m *migration) copyControl(ctx context.Context) error {
	if !m.hasControl() {
		return nil
	}
	m.Progress("Copying users, tokens, dashboards and alerts.")
	from, err := store.Open(ctx, m.from.Directory().Control())
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := store.OpenPostgres(ctx, m.ControlURL)
	if err != nil {
		return err
	}
	defer to.Close()
	m.ControlRows, err = to.CopyFrom(ctx, from, m.lakeID)
	return err
}

func (m *migration) copyCatalog(ctx context.Context) error {
	m.Progress("Copying the catalog.")
	path := filepath.Join(m.to.Directory().Staging(), "ducklake.sqlite")
	if _, err := m.from.ExportCatalog(ctx, path, m.DataPath); err != nil {
		return err
	}
	return m.to.ImportCatalog(ctx, path, m.origin)
}

// verify reads the target back as a node would.
func (m *migration) verify(ctx context.Context) error {
	m.Progress("Reading every file back.")
	to, err := lake.Open(ctx, m.Lake)
	if err != nil {
		return err
	}
	defer to.Close()
	found, err := repair.Verify(ctx, to)
	if err != nil {
		return err
	}
	m.Files = found.Files
	m.Rows = found.Rows
	m.Bytes = found.Bytes
	for _, problem := range found.Problems {
		if problem.Kind != "sidecar" { // one that the source lacked too costs only time
			return errs.Damaged.Errorf("the copy is faulty, and the original is untouched: %s: %s", problem.Path, problem.Detail)
		}
	}
	var want int64
	for _, table := range m.parts {
		rowCount, _ := table.Totals()
		want += rowCount
	}
	if want != found.Rows {
		return errs.Damaged.Errorf("the copy has %d rows, and the original has %d; unless nodes have been writing to the copy, do not use it", found.Rows, want)
	}
	return nil
}
