package repair

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Before catalogs were guarded, DuckDB could move a lake's rows into files of its own, and delete Tarn's. Its files do
// not say which requests they hold, and some of Tarn's may remain. So a rebuild compares the rows themselves, a day
// at a time, and writes anew those that it has from nowhere else. The other program's files then go to quarantine.

const (
	// recoveredWriter begins the name that stands for the unknown requests of such rows.
	recoveredWriter = "recovered-"
	// recoveredBytes is how many of them are held in memory for one file.
	recoveredBytes = 48 << 20
)

// foreignFile is a file of another program's, in the directory of one of Tarn's tables.
type foreignFile struct {
	blob.Info
	table catalog.Table
	// census is empty if the old catalog cannot be read.
	census catalog.TableCensus
	catalog.ForeignFile
	isListed bool
}

// asForeign recognises a file that the old catalog has from another program, or that is named as DuckDB's are.
func (r *rebuilder) asForeign(object blob.Info) (file foreignFile, isForeign bool) {
	parts := strings.SplitN(object.Key, "/", 3)
	if len(parts) < 3 || schema.CheckTenant(parts[0]) != nil || schema.TableNamed(parts[1]) == nil {
		return file, false
	}
	file = foreignFile{Info: object, table: catalog.Table{Tenant: parts[0], Schema: schema.TableNamed(parts[1])}}
	census := r.census.Tables[file.table.Prefix()]
	if census != nil {
		file.census = *census
	}
	file.ForeignFile, file.isListed = file.census.ForeignFiles[object.Key]
	name, isParquet := strings.CutSuffix(path.Base(object.Key), ".parquet")
	// A damaged catalog can list a file of Tarn's as another's, but only Tarn names one by a bare UUID.
	return file, file.isListed && uuid.Validate(name) != nil || isParquet && strings.HasPrefix(name, "ducklake-")
}

// eachRow visits the rows that were Tarn's. A file that no catalog lists may be from an INSERT that was refused,
// so it counts only if a flush or a merge wrote it.
func (f foreignFile) eachRow(ctx context.Context, store blob.Store, visit func(rows.Row, rows.Day) error) error {
	return readForeignFile(ctx, store, f.Key, f.table.Schema, func(row rows.Row, snapshot int64) error {
		if snapshot == noSnapshot && f.isListed {
			snapshot = f.BeginSnapshot
		}
		if snapshot == noSnapshot || f.census.ForeignInserts[snapshot] || !isWellFormed(row) {
			return nil
		}
		day := rows.DayOf(row.Word(f.table.Schema.Time))
		if f.census.EndedSlices[catalog.SliceOrigin{Snapshot: snapshot, Day: day}] {
			return nil
		}
		return visit(row, day)
	})
}

// surveyForeign notes the days for which a file has rows. DuckDB's directories follow its session's time zone.
func (r *rebuilder) surveyForeign(ctx context.Context, file foreignFile) error {
	days := map[rows.Day]bool{}
	err := file.eachRow(ctx, r.lake.Store(), func(_ rows.Row, day rows.Day) error {
		days[day] = true
		return nil
	})
	r.ForeignFiles++
	if err != nil && (file.isListed || mayPass(err)) {
		return r.giveUp(file.Key, "another program wrote it, and it cannot be read", err)
	}
	r.setAside = append(r.setAside, file.Key)
	if err != nil {
		return ctx.Err() // it lists deleted rows, or is half-written
	}
	for day := range days {
		at := partition{file.table.Tenant, file.table.Schema, day}
		r.foreign[at] = append(r.foreign[at], file)
	}
	return nil
}

// countForeign plans what writeForeign does.
func (r *rebuilder) countForeign(ctx context.Context) error {
	for at := range r.foreign {
		err := r.eachForeignRow(ctx, at, func(rows.Row) error {
			r.RowsFromForeignFiles++
			r.kept[at]++
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// writeForeign returns the new files. It comes before any other file is added to r.recovered.
func (r *rebuilder) writeForeign(ctx context.Context) (files []catalog.NewFile, err error) {
	for at, sources := range r.foreign {
		// The rows arrived before their newest file was written, so retention takes none of them early.
		arrival := slices.MaxFunc(sources, func(a, b foreignFile) int { return a.Modified.Compare(b.Modified) }).Modified
		batch := rows.NewBatch(at.table)
		write := func() error {
			file, err := r.writeFile(ctx, unwritten{at, recoveredExtent(batch, arrival), batch.All()})
			files = append(files, file)
			batch.Reset()
			return err
		}
		err := r.eachForeignRow(ctx, at, func(row rows.Row) error {
			appendRow(batch, row)
			if batch.MemorySize() < recoveredBytes {
				return nil
			}
			return write()
		})
		if err == nil && batch.Len > 0 {
			err = write()
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func recoveredExtent(batch *rows.Batch, arrival time.Time) datafile.Extent {
	times := batch.All().Times().Hull()
	return datafile.Extent{
		MinTime: times.From, MaxTime: times.To, FirstArrival: arrival.UnixMicro(), LastArrival: arrival.UnixMicro(),
		Ranges: []datafile.Range{{Writer: recoveredWriter + uuid.NewString(), First: 1, Last: 1}},
	}
}

// eachForeignRow visits those of a partition's rows that only other programs' files have, each as often as it was stored.
func (r *rebuilder) eachForeignRow(ctx context.Context, at partition, visit func(rows.Row) error) error {
	hasMark := slices.ContainsFunc(r.claims[at], func(c claim) bool { return c.rows == 0 })
	var disjoint []foreignFile
	var overlapping [][]foreignFile
	for _, file := range r.foreign[at] {
		switch {
		case file.isListed && !file.HasDeletions:
			disjoint = append(disjoint, file)
		case file.isListed || !hasMark: // otherwise it may be from before retention removed its rows
			overlapping = append(overlapping, []foreignFile{file})
		}
	}
	// What the old catalog listed together has no row in common, so equal rows there were really stored twice.
	// Any other file may repeat any row.
	held := rowCounts{}
	if err := r.countOwnRows(ctx, at, held, false); err != nil {
		return err
	}
	if err := r.visitUnheld(ctx, at, disjoint, held, visit); err != nil || len(overlapping) == 0 {
		return err
	}
	if err := r.countOwnRows(ctx, at, held, true); err != nil {
		return err
	}
	for _, files := range overlapping {
		if err := r.visitUnheld(ctx, at, files, held, visit); err != nil {
			return err
		}
	}
	return nil
}

// rowCounts says how many rows have each hash.
type rowCounts map[uint64]int32

func (counts rowCounts) add(selection rows.Selection) {
	for _, index := range selection.Rows {
		counts[hashRow(rows.Row{Batch: selection.Batch, Index: index})]++
	}
}

// countOwnRows counts the rows of the chosen files that the old catalog listed, or else all other chosen rows.
func (r *rebuilder) countOwnRows(ctx context.Context, at partition, counts rowCounts, listed bool) error {
	for _, u := range r.unwritten {
		if u.at == at && !listed {
			counts.add(u.rows)
		}
	}
	batch := rows.NewBatch(at.table)
	for _, file := range r.recovered.Files {
		_, isListed := r.listed[file.Key()]
		if isListed != listed || partitionOfFile(file) != at {
			continue
		}
		err := lake.ReadObject(ctx, r.lake.Store(), file.Key(), func(opened *pages.File) error {
			for _, group := range opened.Groups() {
				batch.Reset()
				if err := cmp.Or(ctx.Err(), group.AppendAll(batch)); err != nil {
					return err
				}
				counts.add(batch.All())
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("reading %s%s: %w", r.lake.Store().Root(), file.Key(), err)
		}
	}
	return nil
}

// visitUnheld visits a row as many times more as the files together have it than it is held, and then holds it.
func (r *rebuilder) visitUnheld(ctx context.Context, at partition, files []foreignFile, held rowCounts, visit func(rows.Row) error) error {
	seen := rowCounts{}
	for _, file := range files {
		err := file.eachRow(ctx, r.lake.Store(), func(row rows.Row, day rows.Day) error {
			if day != at.day {
				return nil
			}
			hash := hashRow(row)
			seen[hash]++
			if seen[hash] <= held[hash] {
				return nil
			}
			held[hash]++
			return visit(row)
		})
		if err != nil {
			return fmt.Errorf("recovering the rows of %s%s: %w", r.lake.Store().Root(), file.Key, err)
		}
	}
	return nil
}

// hashRow takes 0 and -0 as equal, since DuckDB's dictionaries turn one into the other.
func hashRow(row rows.Row) uint64 {
	var digest xxhash.Digest
	digest.Reset()
	addWord := func(column *schema.Column, word int64) {
		if column.Type == schema.Float64 && word == math.MinInt64 {
			word = 0
		}
		var encoded [9]byte
		encoded[0] = byte(column.Index)
		binary.LittleEndian.PutUint64(encoded[1:], uint64(word))
		_, _ = digest.Write(encoded[:])
	}
	for _, column := range row.Batch.Table.Columns {
		vector := row.Batch.Vector(column)
		ref := vector.Ref(row.Index)
		switch {
		case ref == rows.Null:
		case !column.HoldsBytes():
			addWord(column, vector.Word(ref))
		case column.Is(schema.List):
			addWord(column, int64(len(vector.Bytes(ref))))
			for element := range rows.Elements(vector.Bytes(ref)) {
				addWord(column, element)
			}
		default:
			addWord(column, int64(len(vector.Bytes(ref))))
			_, _ = digest.Write(vector.Bytes(ref))
		}
	}
	return digest.Sum64()
}

func appendRow(to *rows.Batch, row rows.Row) {
	for _, column := range to.Table.Columns {
		vector := row.Batch.Vector(column)
		ref := vector.Ref(row.Index)
		switch {
		case ref == rows.Null:
		case column.HoldsBytes():
			to.Vector(column).SetBytes(to.Len, vector.Bytes(ref))
		default:
			to.Vector(column).SetWord(to.Len, vector.Word(ref))
		}
	}
	to.Len++
}
