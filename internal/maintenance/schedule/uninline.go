package schedule

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/tarnhq/tarn/internal/db/lease"
	"github.com/tarnhq/tarn/internal/maintenance/compact"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// uninlineKey holds the id of a table that another node wants without inlined rows.
const uninlineKey = "uninline"

// Uninline has a snapshot made in which a table is all Parquet: now, or at the maintainer's next merge if that is another node.
func (r *Runner) Uninline(ctx context.Context, table catalog.Table) error {
	ctx, cancel := r.untilClose(ctx)
	defer cancel()
	err := r.onRequest(ctx, func(ctx context.Context) error { return r.uninline(ctx, table) })
	if !errors.Is(err, lease.ErrNotHeld) {
		return err
	}
	return AskToUninline(ctx, r.lake, table)
}

// AskToUninline leaves that to the maintainer of a shared lake.
func AskToUninline(ctx context.Context, l Updater, table catalog.Table) error {
	return setMetadata(ctx, l, "hold", uninlineKey, strconv.FormatInt(table.ID, 10))
}

func (r *Runner) uninline(ctx context.Context, table catalog.Table) error {
	_ = r.compact(ctx, compact.Merge, &Result{}) // it takes the bulk, and its failure may be another table's
	return inTurn(ctx, r.stepTurn, func() error { return r.compactor.Uninline(ctx, table) })
}

// uninlineForOthers can drop a request that comes while it works. Its node asks again.
func (r *Runner) uninlineForOthers(ctx context.Context) error {
	if !r.lake.IsShared() {
		return nil
	}
	wanted, err := r.lake.Metadata(ctx, uninlineKey)
	if err != nil || wanted == "" {
		return err
	}
	tables, err := r.lake.Tables(ctx)
	at := slices.IndexFunc(tables, func(t catalog.Table) bool { return strconv.FormatInt(t.ID, 10) == wanted })
	if at >= 0 {
		err = r.uninline(ctx, tables[at])
	}
	return errors.Join(err, setMetadata(ctx, r.lake, "hold", uninlineKey, ""))
}
