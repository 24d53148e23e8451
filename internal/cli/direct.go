package cli

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/cores"
	"github.com/tarnhq/tarn/internal/base/memory"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// directFunc is the form of an operation that opens the lake itself. The functions here make one from the work that it
// does, each opening as much as that needs, and closing it again.
type directFunc[Result any] func(ctx context.Context, at location) (Result, error)

// withLake is the direct form of an operation that needs no more than the open lake.
func withLake[Result any](options lake.Options, work func(context.Context, *lake.Lake) (Result, error)) directFunc[Result] {
	return func(ctx context.Context, at location) (result Result, err error) {
		if err := at.checkExists(); err != nil {
			return result, err
		}
		options.Directory = at.Directory
		options.Storage = at.Storage
		options.CatalogURL = at.CatalogURL
		l, err := lake.Open(ctx, options)
		if err != nil {
			return result, err
		}
		result, err = work(ctx, l)
		return result, errors.Join(err, l.Close())
	}
}

// tenantSizer is all that an operation on accounts needs of the lake.
type tenantSizer interface {
	TenantSizes(ctx context.Context) (map[string]int64, error)
}

// withAccounts is the direct form of an operation on users, tokens or tenants.
func withAccounts[Result any](work func(context.Context, *accounts.Service, tenantSizer) (Result, error)) directFunc[Result] {
	return func(ctx context.Context, at location) (Result, error) {
		return withLake(lake.Options{Inspect: true}, func(ctx context.Context, l *lake.Lake) (result Result, err error) {
			db, err := store.OpenEither(ctx, at.controlURL, l.Directory().Control())
			if err != nil {
				return result, err
			}
			service, err := accounts.New(ctx, db, accounts.Options{OtherTenants: l.TenantNames})
			if err == nil {
				result, err = work(access.With(ctx, access.Local()), service, l)
			}
			return result, errors.Join(err, db.Close())
		})(ctx, at)
	}
}

// withBackend is the direct form of an operation that needs the write-ahead log replayed.
func withBackend[Result any](work func(context.Context, *backend.Backend) (Result, error)) directFunc[Result] {
	return func(ctx context.Context, at location) (result Result, err error) {
		if err := at.checkExists(); err != nil {
			return result, err
		}
		b, err := backend.Open(ctx, backend.Options{Directory: at.Directory, Storage: at.Storage, CatalogURL: at.CatalogURL, Engine: session.Options{
			MemoryBytes: int64(memory.DuckDB.Size()), SpillBytes: int64(10 * bytesize.GiB), Threads: cores.Count(), Readers: 1,
		}})
		if err != nil {
			return result, err
		}
		result, err = work(ctx, b)
		return result, errors.Join(err, b.Close(ctx))
	}
}

// withMaintenance is withBackend with the maintenance that the lake was last served with.
func withMaintenance[Result any](work func(context.Context, *backend.Backend) (Result, error)) directFunc[Result] {
	return withBackend(func(ctx context.Context, b *backend.Backend) (result Result, err error) {
		settings, err := schedule.StoredSettings(ctx, b.Lake)
		if err != nil {
			return result, err
		}
		runner, err := b.Maintain(settings, zap.NewNop())
		if err != nil {
			return result, err
		}
		result, err = work(ctx, b)
		return result, errors.Join(err, runner.Close())
	})
}
