package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// partition is one tenant's table on one day.
type partition struct {
	tenant string
	table  *schema.Table
	day    rows.Day
}

func (p partition) asTable() catalog.Table { return catalog.Table{Tenant: p.tenant, Schema: p.table} }

func partitionOfFile(f catalog.NewFile) partition {
	return partition{f.Table.Tenant, f.Table.Schema, f.Day()}
}

var keyPattern = regexp.MustCompile(`^([^/]+)/([^/]+)/year=(\d+)/month=(\d+)/day=(\d+)/[^/]+$`)

func partitionOf(key string) (partition, bool) {
	parts := keyPattern.FindStringSubmatch(key)
	if parts == nil || schema.CheckTenant(parts[1]) != nil || schema.TableNamed(parts[2]) == nil {
		return partition{}, false
	}
	number := func(i int) int { n, _ := strconv.Atoi(parts[i]); return n }
	day := time.Date(number(3), time.Month(number(4)), number(5), 0, 0, 0, 0, time.UTC)
	return partition{parts[1], schema.TableNamed(parts[2]), rows.DayOf(day.UnixMicro())}, true
}

// claim is something that speaks for some requests in a partition: a file, a mark, or a slice of the old catalog.
type claim struct {
	datafile.Extent
	rows int64
	// Only a file has a key, and only a slice has its rows.
	key    string
	inline *rows.Batch
}

// surveyStore makes a claim of each Parquet file and each mark of retention.
func (r *rebuilder) surveyStore(ctx context.Context) error {
	for object, err := range r.lake.Store().List(ctx) {
		if err != nil {
			return err
		}
		at, isOurs := partitionOf(object.Key)
		foreign, isForeign := r.asForeign(object)
		switch {
		case isForeign:
			if err := r.surveyForeign(ctx, foreign); err != nil {
				return err
			}
		case !isOurs:
		case strings.HasSuffix(object.Key, retention.MarkSuffix):
			mark, err := retention.ReadMark(ctx, r.lake.Store(), object.Key)
			if mayPass(err) {
				return err
			}
			if err != nil {
				return errs.Damaged.Errorf("%s%s records rows that retention removed, and cannot be read: %w. "+
					"Delete it to go on; some of those rows may then come back", r.lake.Store().Root(), object.Key, err)
			}
			r.claims[at] = append(r.claims[at], claim{Extent: datafile.Extent{MergedAt: mark.MarkedAt, Ranges: mark.Ranges}})
		case strings.HasSuffix(object.Key, ".parquet"):
			if err := r.surveyFile(ctx, at, object.Key); err != nil {
				if err := r.giveUp(object.Key, "it cannot be read", err); err != nil {
					return err
				}
			}
		}
	}
	return ctx.Err()
}

func (r *rebuilder) surveyFile(ctx context.Context, at partition, key string) error {
	return lake.ReadObject(ctx, r.lake.Store(), key, func(file *pages.File) error {
		footer, err := file.Footer()
		if err != nil {
			return err
		}
		d := footer.Description
		if (partition{d.Tenant, footer.Table, d.Day()}) != at {
			return fmt.Errorf("it belongs to %s.%s on %s, and not in this directory", d.Tenant, d.Table, d.Day().Start().Format(time.DateOnly))
		}
		r.claims[at] = append(r.claims[at], claim{Extent: d.Extent, rows: file.Rows(), key: key})
		return nil
	})
}

// choose takes a partition's claims, newest first, and keeps each that overlaps none before it.
//
// A merge's output is newer than its inputs, and a mark than the files that it removed, so this
// finds what was live. Where a merge's output is damaged and its inputs remain, it falls back on them.
func (r *rebuilder) choose(ctx context.Context, at partition) error {
	claims := r.claims[at]
	taken := datafile.Cover{}
	slices.SortFunc(claims, func(a, b claim) int {
		return cmp.Or(cmp.Compare(b.Born(), a.Born()), cmp.Compare(b.rows, a.rows), strings.Compare(b.key, a.key))
	})
	var passedOver []claim
	for _, c := range claims {
		switch {
		case c.rows == 0: // a mark
		case taken.Overlaps(c.Ranges):
			passedOver = append(passedOver, c)
			continue
		case c.inline != nil:
			r.unwritten = append(r.unwritten, unwritten{at, c.Extent, c.inline.All()})
			r.RowsFromOldCatalog += c.rows
		default:
			if err := r.adopt(ctx, at, c.key); err != nil {
				if err := r.giveUp(c.key, fmt.Sprintf("its %d rows cannot be read", c.rows), cmp.Or(ctx.Err(), err)); err != nil {
					return err
				}
				continue
			}
		}
		taken.Add(c.Ranges)
		r.keep(at, c.rows, c.Ranges...)
	}
	r.taken[at] = taken
	for _, c := range passedOver {
		if c.key != "" && taken.Contains(c.Ranges) {
			r.FilesSuperseded++
		} else if c.key != "" {
			r.partlyTaken = append(r.partlyTaken, c)
		}
	}
	return nil
}

// adopt reads a file through, since its checksum may be lost.
func (r *rebuilder) adopt(ctx context.Context, at partition, key string) error {
	size, checksum, err := blob.Copy(ctx, io.Discard, r.lake.Store(), key)
	if err != nil {
		return err
	}
	stored, _ := blob.Get(ctx, r.lake.Store(), sidecar.KeyFor(key)) // it may have none
	indexed, hasSidecar := sidecar.FileChecksum(stored)
	old, listed := r.listed[key]
	if listed && old.Checksum != catalog.FormatChecksum(checksum) || !listed && hasSidecar && indexed != checksum {
		return errors.New("its content does not match its checksum")
	}
	return lake.ReadObject(ctx, r.lake.Store(), key, func(file *pages.File) error {
		footer, err := file.Footer()
		if err != nil {
			return err
		}
		index, err := readThrough(ctx, file, footer, checksum)
		if err != nil {
			return err
		}
		stats, err := footer.Stats()
		if err != nil {
			return err
		}
		if !slices.Equal(stored, index) && index != nil {
			r.sidecars[key] = index
		}
		r.recovered.Files = append(r.recovered.Files, catalog.NewFile{
			Table: at.asTable(), Path: strings.TrimPrefix(key, at.asTable().Prefix()),
			Summary: datafile.Summary{Rows: file.Rows(), Size: size, FooterSize: footer.Size, Checksum: checksum, Stats: stats},
			Extent:  footer.Description.Extent, Layout: footer.Description.Layout, SidecarSize: int64(len(index)),
		})
		r.Files++
		r.Rows += file.Rows()
		return nil
	})
}
