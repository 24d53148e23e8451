package accounts

import (
	"context"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Tenants names every tenant, in order. The list must not be changed.
func (s *Service) Tenants() []string { return s.snapshot.Load().tenants }

func (s *Service) readTenants(ctx context.Context) ([]string, error) {
	created, err := store.Collect(ctx, s.store, store.Only[string], "SELECT name FROM tenant")
	if err != nil {
		return nil, err
	}
	others, err := s.options.OtherTenants(ctx)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(created, others, []string{schema.DefaultTenant})
	slices.Sort(all)
	return slices.Compact(all), nil
}

// CheckTenant refuses a tenant that does not exist, so that a typing mistake creates none. It accepts access.AllTenants.
func (s *Service) CheckTenant(name string) error {
	if name != access.AllTenants && !slices.Contains(s.Tenants(), name) {
		return errs.NotFound.Errorf("there is no tenant %q; an administrator can create it with `tarn tenant add`", name)
	}
	return nil
}

// CreateTenant adds one. Its schema comes with its first telemetry.
func (s *Service) CreateTenant(ctx context.Context, name string) error {
	if err := schema.CheckTenant(name); err != nil {
		return errs.BadInput.Wrap(err)
	}
	return s.changeAndRefresh(ctx, func(tx store.Tx) error {
		added, err := tx.Do(ctx, "INSERT INTO tenant VALUES ($1, $2) ON CONFLICT DO NOTHING", name, store.At(time.Now()))
		if err != nil {
			return err
		}
		if added == 0 || slices.Contains(s.Tenants(), name) {
			return errs.Conflict.Errorf("the tenant %s exists", name)
		}
		return tx.Audit(ctx, name, "tenant.create", name)
	})
}
