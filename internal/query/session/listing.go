package session

import (
	"context"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// listingsShare is the listings' part of the caches' budget.
const listingsShare = 2.0 / 32

type listingKey struct {
	tenant string
	table  *schema.Table
}

// listing is a table's slices and those of its files that reach into a range, as one version of the catalog
// has them at one snapshot. It never changes once it is cached.
type listing struct {
	version, snapshot int64
	covers            catalog.TimeRange
	parts             catalog.Parts
	// fileCount includes the files outside the range.
	fileCount int
}

// Find lists the parts of a tenant's table that may hold rows in the range, and counts the other files.
func (s *Session) Find(ctx context.Context, tenant string, table *schema.Table, within catalog.TimeRange) (parts catalog.Parts, skipped int, err error) {
	found, err := s.listingOf(ctx, listingKey{tenant: tenant, table: table}, within)
	if err != nil {
		return catalog.Parts{}, 0, err
	}
	parts = found.parts.Within(within)
	return parts, found.fileCount - len(parts.Files), ctx.Err()
}

// listingOf returns a listing that covers at least the range.
func (s *Session) listingOf(ctx context.Context, key listingKey, within catalog.TimeRange) (*listing, error) {
	version, known := s.engine.lake.CatalogVersion(ctx)
	if !known { // nothing would tell when a cached one is out of date
		return s.readListing(ctx, key, within)
	}
	cached, found := s.engine.listings.Get(key)
	if found && cached.version == version && cached.snapshot == s.Snapshot.ID && cached.covers.From <= within.From && within.To <= cached.covers.To {
		return cached, nil
	}
	// The next query's range is seldom the very same, so this takes an hour before it and all time after.
	hourBefore := max(within.From, 0) - rows.MicrosPerHour
	fresh, err := s.readListing(ctx, key, catalog.TimeRange{From: min(within.From, hourBefore), To: catalog.AllTime.To})
	if err != nil {
		return nil, err
	}
	fresh.version = version
	if size := fresh.bytes(); size <= s.engine.listings.MaxEntryBytes() { // or it would only take the place of a narrower one
		s.engine.listings.Put(key, fresh, size)
	}
	return fresh, nil
}

func (s *Session) readListing(ctx context.Context, key listingKey, covers catalog.TimeRange) (*listing, error) {
	l := &listing{snapshot: s.Snapshot.ID, covers: covers}
	table, exists, err := s.Snapshot.Table(ctx, key.tenant, key.table)
	if err != nil {
		return nil, err
	}
	if !exists {
		l.parts.Table = catalog.Table{Tenant: key.tenant, Schema: key.table}
		return l, nil
	}
	files, skipped, err := s.Snapshot.Files(ctx, table, covers)
	if err != nil {
		return nil, err
	}
	inlined, err := s.Snapshot.Slices(ctx, table)
	if err != nil {
		return nil, err
	}
	l.parts = catalog.Parts{Table: table, Files: files, Slices: inlined}
	l.fileCount = len(files) + skipped
	return l, nil
}

// bytes is about the memory that it holds.
func (l *listing) bytes() (total int) {
	const perPart, perRange = 144, 64
	for _, file := range l.parts.Files {
		total += perPart + len(file.Key) + len(file.Checksum) + perRange*len(file.Ranges)
	}
	for _, slice := range l.parts.Slices {
		total += perPart + perRange*len(slice.Ranges)
	}
	return total
}
