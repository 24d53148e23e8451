package crash

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/testkit/faultfs"
	"github.com/tarnhq/tarn/internal/testkit/shareddata"
)

// outage is the disk and the ledger at one loss of power.
type outage struct {
	when   string
	image  faultfs.Image
	ledger ledger
}

func (r *rig) cutPower(when string, survives faultfs.Survival) outage {
	return outage{when, r.disk.Image(survives), r.snapshotLedger()}
}

func (o outage) check(t *testing.T, ack writer.Ack) error {
	r := newRig(t, ack, o.image)
	defer r.cleanUp()
	if err := r.restartAndCheck(o.ledger); err != nil {
		return fmt.Errorf("power lost %s: %w", o.when, err)
	}
	return nil
}

// firstLoss cuts the power before every sync, and after every answer, of one life. The syncs at skippedSite do nothing.
func firstLoss(t *testing.T, ack writer.Ack, skippedSite string) (syncSites map[string]bool, loss error) {
	r := newRig(t, ack, nil)
	defer r.cleanUp()
	var outages []outage
	cut := func(when string) {
		for _, survives := range []faultfs.Survival{faultfs.Nothing, faultfs.Removals, faultfs.Everything, faultfs.Random(uint64(len(outages)))} {
			outages = append(outages, r.cutPower(when, survives))
		}
	}
	syncSites = map[string]bool{}
	r.afterAnswer = func() { cut("after an answer") }
	r.disk.SetHook(func(op faultfs.Op) error {
		if !op.IsSync() {
			return nil
		}
		syncSites[op.Site] = true
		cut(fmt.Sprint("before ", op))
		if op.Site == skippedSite {
			return faultfs.ErrSkip
		}
		return nil
	})
	r.life()
	r.disk.Locked(func() { cut("after the stop") })
	for _, o := range slices.Backward(outages) {
		if err := o.check(t, ack); err != nil {
			return syncSites, err
		}
	}
	return syncSites, nil
}

func TestPowerLossLosesNothingAcknowledged(t *testing.T) {
	inBothModes(t, func(t *testing.T, ack writer.Ack) {
		_, loss := firstLoss(t, ack, "")
		require.NoError(t, loss)
	})
}

// TestEverySyncIsNeeded shows that the test above fails without any one of the syncs in the source.
func TestEverySyncIsNeeded(t *testing.T) {
	t.Parallel()
	sites := append(syncsInSource(t), faultfs.SQLiteSite)
	require.Greater(t, len(sites), 5)
	for _, site := range sites {
		reached, loss := firstLoss(t, writer.AckWAL, site)
		require.Contains(t, slices.Collect(maps.Keys(reached)), site, "the scenario must reach every sync")
		require.Error(t, loss, "nothing was lost without the sync at %s", site)
	}
}

func syncsInSource(t *testing.T) (sites []string) {
	var paths []string
	require.NoError(t, filepath.WalkDir(filepath.Join(shareddata.ProjectRoot(), "internal"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") {
			paths = append(paths, path)
		}
		return err
	}))
	files := token.NewFileSet()
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		source, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		ast.Inspect(source, func(node ast.Node) bool {
			if function, ok := node.(*ast.FuncDecl); ok {
				return function.Name.Name != "SyncDir" // the real one, which package vfs tests
			}
			if call, ok := node.(*ast.CallExpr); ok {
				if method, ok := call.Fun.(*ast.SelectorExpr); ok && (method.Sel.Name == "Sync" || method.Sel.Name == "SyncDir") {
					sites = append(sites, fmt.Sprintf("%s/%s:%d", source.Name.Name, filepath.Base(path), files.Position(call.Pos()).Line))
				}
			}
			return true
		})
	}
	return sites
}

// A killed process leaves writes that the next one can see, and must not take for durable.
func TestPowerLossAfterAKill(t *testing.T) {
	inBothModes(t, func(t *testing.T, ack writer.Ack) {
		for first := range countOps(t, ack) {
			r := newRig(t, ack, nil)
			r.disk.SetHook(faultAt(first, new(int), func(faultfs.Op, bool) error { return faultfs.ErrKilled }))
			r.life()
			r.disk.SetHook(nil)

			l, err := r.open()
			require.NoError(t, err, "a start after a kill at operation %d", first)
			var outages []outage
			r.afterAnswer = func() { outages = append(outages, r.cutPower("after a restart", faultfs.Removals)) }
			r.disk.Locked(r.afterAnswer)
			require.NoError(t, r.send(l, fileSized, 0))
			require.NoError(t, l.Close())
			r.disk.Locked(r.afterAnswer)
			for _, o := range outages {
				require.NoError(t, o.check(t, ack), "killed at operation %d", first)
			}
			r.cleanUp()
		}
	})
}
