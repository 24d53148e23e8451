package session

import (
	"context"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// listingsCached is the tables of some twenty busy tenants.
const listingsCached = 64

type listingKey struct {
	tenant string
	table  *schema.Table
}

// listing is a table's slices and those of its files that reach into a range, as one version of the catalog has them at one snapshot.
type listing struct {
	version, snapshot int64
	covers            catalog.TimeRange
	parts             catalog.Parts
	files             int
}

// Find lists the parts of a tenant's table that may hold rows in the range, and counts the other files.
func (s *Session) Find(ctx context.Context, tenant string, table *schema.Table, within catalog.TimeRange) (parts catalog.Parts, skipped int, err error) {
	version, known := s.engine.lake.CatalogVersion(ctx)
	key := listingKey{tenant, table}
	l, cached := s.engine.listings.Get(key)
	if !known || !cached || l.version != version || l.snapshot != s.Snapshot.ID || l.covers.From > within.From || l.covers.To < within.To {
		l = &listing{version: version, snapshot: s.Snapshot.ID, covers: within}
		if known { // the next query's range is seldom the very same
			l.covers = catalog.TimeRange{From: min(within.From, max(within.From, 0)-rows.MicrosPerHour), To: catalog.AllTime.To}
		}
		if err := l.read(ctx, s, key); err != nil {
			return l.parts, 0, err
		}
		if known {
			s.engine.listings.Add(key, l)
		}
	}
	parts = l.parts.Within(within)
	return parts, l.files - len(parts.Files), ctx.Err()
}

func (l *listing) read(ctx context.Context, s *Session, key listingKey) error {
	found, exists, err := s.Snapshot.Table(ctx, key.tenant, key.table)
	l.parts.Table = found
	if !exists {
		l.parts.Table = catalog.Table{Tenant: key.tenant, Schema: key.table}
		return err
	}
	if l.parts.Files, l.files, err = s.Snapshot.Files(ctx, found, l.covers); err == nil {
		l.parts.Slices, err = s.Snapshot.Slices(ctx, found)
	}
	l.files += len(l.parts.Files)
	return err
}
