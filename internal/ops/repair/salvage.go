package repair

import (
	"context"
	"fmt"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/wal"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// unwritten is rows that are in no Parquet file yet.
type unwritten struct {
	at     partition
	extent datafile.Extent
	rows   rows.Selection
}

// salvageCatalog takes the inlined rows and the settings of the old catalog, as far as it can be read.
// It fails only in an outage, after which they can be read again.
func (r *rebuilder) salvageCatalog(ctx context.Context, rebuild *lake.CatalogRebuild) error {
	old, err := rebuild.Salvage(ctx)
	if errs.KindOf(err).MayPass() {
		return fmt.Errorf("reading the old catalog: %w", err)
	}
	if err != nil {
		r.Unrecoverable = append(r.Unrecoverable, fmt.Sprintf("rows that were only inlined in the old catalog (%v) and have left the write-ahead log. "+
			"These are from small flushes since the last merge, which runs every 10 s by default", err))
	}
	r.recovered.Metadata = old.Metadata
	r.listed = old.Files
	r.packs = old.Identities
	for _, slice := range old.Slices {
		at := partition{slice.Table.Tenant, slice.Table.Schema, slice.Day()}
		r.claims[at] = append(r.claims[at], claim{Extent: slice.Extent, rows: int64(slice.Rows.Len), inline: slice.Rows})
	}
	return nil
}

// salvageLog takes from the write-ahead log the rows that nothing else has spoken for. One request
// can have rows in a file for one day, and have had those of another inlined.
func (r *rebuilder) salvageLog() error {
	logs, err := wal.Leftovers(r.lake.Directory().WAL())
	if err != nil {
		return err
	}
	logged := r.recovered.Logged
	storedBy := r.salvageIdentities()
	batches := map[partition]*rows.Batch{} // one for all the days of a table
	found := map[partition]*unwritten{}
	for _, log := range logs {
		contents, err := log.ReadAll()
		if err != nil {
			return err
		}
		for _, damage := range contents.Damage {
			logged[log.Writer] = max(logged[log.Writer], damage.Last)
			// What is committed may have been trimmed, and after a loss of power the log's mark need not say so.
			damage.First = max(damage.First, r.census.Committed[log.Writer]+1)
			if damage.First <= damage.Last {
				r.Unrecoverable = append(r.Unrecoverable, damage.Error()+"; their rows are lost unless they had reached Parquet")
			}
		}
		for _, record := range contents.Records {
			request, err := writer.ParseLogged(record.Payload)
			if err != nil {
				return errs.Damaged.Errorf("request %d in the write-ahead log of writer %s cannot be read: %w", record.Sequence, log.Writer, err)
			}
			logged[log.Writer] = max(logged[log.Writer], record.Sequence)
			repeat := r.noteIdentity(request, log.Writer, storedBy)
			if repeat {
				continue
			}
			table := partition{tenant: request.Tenant, table: request.Table}
			if batches[table] == nil {
				batches[table] = rows.NewBatch(request.Table)
			}
			if err := r.takeUncovered(request, datafile.Range{Writer: log.Writer, First: record.Sequence, Last: record.Sequence}, batches[table], found); err != nil {
				return err
			}
		}
	}
	for _, day := range found {
		times := day.rows.Times().Hull()
		day.extent.MinTime, day.extent.MaxTime = times.From, times.To
		day.extent.Ranges = datafile.CoverOf(day.extent.Ranges).Ranges()
		r.unwritten = append(r.unwritten, *day)
		r.RowsFromLog += int64(len(day.rows.Rows))
	}
	return nil
}

// takeUncovered adds a request to the batch, and to found those of its rows whose day no chosen claim has for it.
func (r *rebuilder) takeUncovered(request writer.Logged, sequence datafile.Range, batch *rows.Batch, found map[partition]*unwritten) error {
	first := batch.Len
	if err := request.AddTo(batch); err != nil {
		return err
	}
	covered := map[partition]bool{}
	for index := int32(first); index < int32(batch.Len); index++ {
		at := partition{request.Tenant, request.Table, rows.DayOf(rows.Row{Batch: batch, Index: index}.Word(batch.Table.Time))}
		if _, seen := covered[at]; !seen {
			covered[at] = r.taken[at].Contains([]datafile.Range{sequence})
			if !covered[at] {
				if found[at] == nil {
					found[at] = &unwritten{at: at, extent: datafile.Extent{FirstArrival: request.Arrival}, rows: rows.Selection{Batch: batch}}
				}
				extent := &found[at].extent
				extent.FirstArrival = min(extent.FirstArrival, request.Arrival)
				extent.LastArrival = max(extent.LastArrival, request.Arrival)
				extent.Ranges = append(extent.Ranges, sequence)
			}
		}
		if !covered[at] {
			found[at].rows.Rows = append(found[at].rows.Rows, index)
			r.keep(at, 1, sequence)
		}
	}
	return nil
}
