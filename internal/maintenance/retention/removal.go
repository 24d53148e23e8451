package retention

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// Removal is what goes from one table.
type Removal struct {
	Tenant string    `json:"tenant"`
	Table  string    `json:"table_name"`
	Rows   int64     `json:"rows"`
	Files  int64     `json:"files"`
	Bytes  int64     `json:"bytes" doc:"Files, their sidecars, and inlined rows"`
	From   time.Time `json:"from" doc:"The time of the oldest of the rows"`
	To     time.Time `json:"to" doc:"The time of the newest"`
}

// RemovalOf adds up parts, of which there must be at least one.
func RemovalOf(parts catalog.Parts) Removal {
	extents := parts.Extents()
	joined := extents[0]
	for _, extent := range extents {
		joined = joined.Join(extent)
	}
	rowCount, bytes := parts.Totals()
	return Removal{
		Tenant: parts.Table.Tenant, Table: parts.Table.Schema.Name, Rows: rowCount, Files: int64(len(parts.Files)), Bytes: bytes,
		From: time.UnixMicro(joined.MinTime).UTC(), To: time.UnixMicro(joined.MaxTime).UTC(),
	}
}

func removalsOf(chosen []part) []Removal {
	removals := []Removal{}
	for _, parts := range byTable(chosen) {
		removals = append(removals, RemovalOf(parts))
	}
	slices.SortFunc(removals, func(a, b Removal) int {
		return cmp.Or(cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.Table, b.Table))
	})
	return removals
}

// Plan says what the steps at a time would remove from the tables.
func (p Policy) Plan(tables []catalog.Parts, now time.Time) []Removal {
	return removalsOf(p.choose(tables, now))
}

// Change is a lake's way from one policy to another. While it lasts, only what both would remove goes.
type Change struct{ From, To Policy }

// Step is Policy.Step for what both policies would remove.
func (c Change) Step(ctx context.Context, l DropLake, now time.Time, result *Removed) (more bool, err error) {
	return step(ctx, l, result, func(tables []catalog.Parts) []part {
		agreed, _ := c.divide(tables, now)
		return agreed
	})
}

// Plan says what both policies would remove at a time, and what only the new one would.
func (c Change) Plan(tables []catalog.Parts, now time.Time) (agreed, added []Removal) {
	agreedParts, addedParts := c.divide(tables, now)
	return removalsOf(agreedParts), removalsOf(addedParts)
}

func (c Change) divide(tables []catalog.Parts, now time.Time) (agreed, added []part) {
	before := map[partID]bool{}
	for _, one := range c.From.choose(tables, now) {
		before[one.id()] = true
	}
	for _, one := range c.To.choose(tables, now) {
		if before[one.id()] {
			agreed = append(agreed, one)
		} else {
			added = append(added, one)
		}
	}
	return agreed, added
}

type partID struct {
	table, number int64
	isSlice       bool
}

func (p part) id() partID {
	if len(p.Slices) > 0 {
		return partID{p.Table.ID, p.Slices[0].ID, true}
	}
	return partID{p.Table.ID, p.Files[0].ID, false}
}
