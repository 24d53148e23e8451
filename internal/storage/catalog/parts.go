package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// Parts are files and inlined slices of one table.
type Parts struct {
	Table  Table
	Files  []File
	Slices []Slice
}

// Empty reports that there is neither.
func (p Parts) Empty() bool { return len(p.Files)+len(p.Slices) == 0 }

// Extents lists those of the files, then those of the slices.
func (p Parts) Extents() (all []datafile.Extent) {
	for _, file := range p.Files {
		all = append(all, file.Extent)
	}
	for _, slice := range p.Slices {
		all = append(all, slice.Extent)
	}
	return all
}

// Cover is the requests that the parts hold, which means something only if all are of one day.
func (p Parts) Cover() datafile.Cover {
	var ranges []datafile.Range
	for _, extent := range p.Extents() {
		ranges = append(ranges, extent.Ranges...)
	}
	return datafile.CoverOf(ranges)
}

// Totals counts rows, and bytes with sidecars.
func (p Parts) Totals() (rowCount, bytes int64) {
	for _, file := range p.Files {
		rowCount += file.Rows
		bytes += file.Size + file.SidecarSize
	}
	for _, slice := range p.Slices {
		rowCount += slice.Rows
		bytes += slice.Size
	}
	return rowCount, bytes
}

// Within is the parts that may hold rows in a range.
func (p Parts) Within(times TimeRange) Parts {
	return p.Where(func(extent datafile.Extent) bool { return extent.Times().Overlaps(times) })
}

// Where is the parts whose extents pass a test.
func (p Parts) Where(keep func(datafile.Extent) bool) Parts {
	p.Files = slices.DeleteFunc(slices.Clone(p.Files), func(f File) bool { return !keep(f.Extent) })
	p.Slices = slices.DeleteFunc(slices.Clone(p.Slices), func(s Slice) bool { return !keep(s.Extent) })
	return p
}

// ByDay divides the parts among their days.
func (p Parts) ByDay() map[rows.Day]*Parts {
	days := map[rows.Day]*Parts{}
	of := func(extent datafile.Extent) *Parts {
		if days[extent.Day()] == nil {
			days[extent.Day()] = &Parts{Table: p.Table}
		}
		return days[extent.Day()]
	}
	for _, file := range p.Files {
		day := of(file.Extent)
		day.Files = append(day.Files, file)
	}
	for _, slice := range p.Slices {
		day := of(slice.Extent)
		day.Slices = append(day.Slices, slice)
	}
	return days
}

// AllParts lists what a snapshot holds of every table. It goes on past a table that
// cannot be read, and returns the rest with the error.
func (c *Catalog) AllParts(ctx context.Context, snapshot int64) (all []Parts, err error) {
	tables, err := c.Tables(ctx)
	for _, table := range tables {
		parts := Parts{Table: table}
		tableErr := c.CheckUnchanged(ctx, table)
		if tableErr == nil {
			parts.Files, _, tableErr = c.DataFiles(ctx, table, snapshot, AllTime)
		}
		if tableErr == nil {
			parts.Slices, tableErr = c.Slices(ctx, table, snapshot)
		}
		err = errors.Join(err, tableErr)
		if tableErr == nil {
			all = append(all, parts)
		}
	}
	return all, err
}
