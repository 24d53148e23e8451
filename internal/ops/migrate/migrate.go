// Package migrate copies an embedded lake to a bucket and PostgreSQL. It leaves the original as it was.
//
// The files go first, then the application state, and the catalog last. Until that one transaction, no node
// can start on the target, so a run that is interrupted is simply run again.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/ops/repair"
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

// migratedKey names the source and its snapshot, in the target's metadata.
const migratedKey = "migrated_from"

type migration struct {
	Target
	Summary
	from, to *lake.Lake
	lakeID   string
	// origin changes when the source does.
	origin string
	parts  []catalog.Parts
}

// Run needs a source that has flushed, and that nothing else is changing.
func Run(ctx context.Context, from *lake.Lake, target Target) (Summary, error) {
	m := &migration{Target: target, from: from}
	if err := m.survey(ctx); err != nil {
		return m.Summary, err
	}
	if err := m.copyAll(ctx); err != nil {
		return m.Summary, err
	}
	return m.Summary, m.verify(ctx)
}

func (m *migration) hasControl() bool {
	_, err := os.Stat(m.from.Directory().Control())
	return !errors.Is(err, fs.ErrNotExist)
}

func (m *migration) survey(ctx context.Context) (err error) {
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

func (m *migration) copyAll(ctx context.Context) (err error) {
	options := m.Lake
	options.WithoutCatalog = true
	if m.to, err = lake.Open(ctx, options); err != nil {
		return err
	}
	defer m.to.Close()
	shared, err := m.to.ConnectCatalog(ctx, "")
	if err != nil {
		return err
	}
	defer shared.Close()
	m.Catalog, m.DataPath = shared.Location, m.to.Store().Root()
	switch exists, err := shared.Exists(ctx); {
	case err != nil:
		return err
	case exists:
		if origin, _ := shared.Metadata(ctx, migratedKey); origin != m.origin { // another program's catalog has no such table
			return errs.Conflict.Errorf("%s holds a catalog that is not a copy of this lake as it is now; migrate into an empty database and prefix", shared.Location)
		}
		m.Progress("An earlier run copied everything. Users, dashboards and alerts are as they were then.")
	default:
		for _, step := range []func(context.Context) error{m.copyFiles, m.copyControl} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		if err := m.copyCatalog(ctx, shared); err != nil {
			return err
		}
	}
	return m.to.Store().Delete(ctx, m.markKey())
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

func (m *migration) copyCatalog(ctx context.Context, shared *catalog.Catalog) error {
	m.Progress("Copying the catalog.")
	path := filepath.Join(m.to.Directory().Staging(), "ducklake.sqlite")
	if err := m.from.CopyCatalog(ctx, path); err != nil {
		return err
	}
	trimmed, err := catalog.OpenSQLite(ctx, path, "")
	if err != nil {
		return err
	}
	defer trimmed.Close()
	err = trimmed.Update(ctx, func(tx *catalog.Tx) error {
		tx.Set(migratedKey, m.origin)
		return nil
	})
	if err = errors.Join(err, trimmed.KeepOnlyNewest(ctx)); err == nil {
		_, err = shared.CopyFrom(ctx, trimmed, m.DataPath, false)
	}
	return err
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
	m.Files, m.Rows, m.Bytes = found.Files, found.Rows, found.Bytes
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
