package repair

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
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
func (r *rebuilder) salvageCatalog(ctx context.Context) error {
	if info, err := os.Stat(r.lake.Directory().Catalog()); !r.lake.IsShared() && (err != nil || info.Size() == 0) {
		return errors.New("it is missing")
	}
	old, err := r.lake.ConnectCatalog(ctx, "")
	if err != nil {
		return err
	}
	defer old.Close()
	if exists, err := old.Exists(ctx); !exists {
		return errors.Join(errors.New("it is missing"), err)
	}
	if r.inherited, err = old.Inheritance(ctx); err != nil {
		return err
	}
	tables, err := old.Tables(ctx)
	for _, table := range tables {
		slices, listErr := old.Slices(ctx, table, catalog.AllTime.To)
		err = errors.Join(err, listErr)
		files, _, _ := old.DataFiles(ctx, table, catalog.AllTime.To, catalog.AllTime) // they serve only as a check
		for _, file := range files {
			r.listed[file.Key] = file
		}
		for _, slice := range slices {
			batch, at := rows.NewBatch(table.Schema), partition{table.Tenant, table.Schema, slice.Day()}
			if readErr := old.ReadSlice(ctx, table, slice, batch); readErr != nil {
				err = readErr
				continue
			}
			r.claims[at] = append(r.claims[at], claim{Extent: slice.Extent, rows: slice.Rows, inline: batch})
		}
	}
	return err
}

// salvageLog takes from the write-ahead log the rows that nothing else has spoken for. One request
// can have rows in a file for one day, and have had those of another inlined.
func (r *rebuilder) salvageLog() error {
	logs, err := wal.Leftovers(r.lake.Directory().WAL())
	if err != nil {
		return err
	}
	batches, found := map[partition]*rows.Batch{}, map[partition]*unwritten{}
	for _, log := range logs {
		contents, err := log.ReadAll()
		if err != nil {
			return err
		}
		for _, damage := range contents.Damage {
			r.Unrecoverable = append(r.Unrecoverable, damage.Error()+"; their rows are lost unless they had reached Parquet")
			r.logged[log.Writer] = max(r.logged[log.Writer], damage.Last)
		}
		for _, record := range contents.Records {
			request, err := writer.ParseLogged(record.Payload)
			if err != nil {
				return fmt.Errorf("request %d in the write-ahead log of writer %s cannot be read: %w", record.Sequence, log.Writer, err)
			}
			r.logged[log.Writer] = max(r.logged[log.Writer], record.Sequence)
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
		day.extent.MinTime, day.extent.MaxTime, day.extent.Ranges = times.From, times.To, datafile.CoverOf(day.extent.Ranges).Ranges()
		r.unwritten = append(r.unwritten, *day)
		r.RowsFromLog += int64(len(day.rows.Rows))
	}
	return nil
}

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
					found[at] = &unwritten{at, datafile.Extent{FirstArrival: request.Arrival}, rows.Selection{Batch: batch}}
				}
				e := &found[at].extent
				e.FirstArrival, e.LastArrival, e.Ranges = min(e.FirstArrival, request.Arrival), max(e.LastArrival, request.Arrival), append(e.Ranges, sequence)
			}
		}
		if !covered[at] {
			found[at].rows.Rows = append(found[at].rows.Rows, index)
		}
	}
	return nil
}
