package session

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

const (
	// appendBytes is about how much is read from the catalog before DuckDB is given it.
	appendBytes = 256 << 10
	// staleBytes is how much a copy may hold that a query does not need, before it is replaced.
	staleBytes = 8 << 20
)

// inlinedDB is the server's DuckDB or a worker's.
type inlinedDB interface {
	Exec(ctx context.Context, statements string) error
	Append(ctx context.Context, table string, slices []duckdb.Slice) error
}

// inlinedCache keeps copies of inlined slices in DuckDB tables. A slice never changes,
// so each is read from the catalog once, and a query picks its own by id.
//
// It is not a cache.Cache, and takes nothing from their budget. Its rows count against DuckDB's memory limit,
// and a table can be dropped only when the last query that reads it has ended.
type inlinedCache struct {
	db   inlinedDB
	lake Lake

	// mu guards these and every inlinedCopy. It is held while slices are loaded, so that none is loaded twice.
	mu      sync.Mutex
	current map[int64]*inlinedCopy // by table id
	created int
}

// inlinedCopy is a DuckDB table with some slices of one of the lake's. It only grows, and is replaced
// when it holds too much: DuckDB frees memory when a table is dropped, and not when rows are deleted.
type inlinedCopy struct {
	name string
	// arrivals has the first arrival of each slice by its id, since a catalog that is restored gives the ids to others.
	arrivals map[int64]int64
	bytes    int64
	// users counts the queries that read it, and the cache itself while it is current.
	users int
}

func newInlinedCache(db inlinedDB, l Lake) *inlinedCache {
	return &inlinedCache{db: db, lake: l, current: map[int64]*inlinedCopy{}}
}

// load returns a SELECT of the slices' rows, which is valid until release.
func (c *inlinedCache) load(ctx context.Context, table catalog.Table, slices []catalog.Slice) (query string, release func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var needed int64
	for _, slice := range slices {
		needed += slice.Size
	}
	held := c.current[table.ID]
	if held != nil && (held.bytes > 2*needed+staleBytes || held.contradicts(slices)) {
		c.retireLocked(table)
		held = nil
	}
	if held == nil {
		held, err = c.createLocked(ctx, table)
		if err != nil {
			return "", nil, err
		}
	}
	if err := c.fillLocked(ctx, held, table, slices); err != nil {
		c.retireLocked(table) // it may hold part of a slice
		return "", nil, err
	}
	if err := ctx.Err(); err != nil {
		return "", nil, err // what was loaded serves the next query
	}
	held.users++
	release = func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.releaseLocked(held)
	}
	return held.selectSlices(table.Schema, slices), release, nil
}

func (c *inlinedCache) createLocked(ctx context.Context, table catalog.Table) (*inlinedCopy, error) {
	c.created++
	held := &inlinedCopy{name: "rows_" + strconv.Itoa(c.created), arrivals: map[int64]int64{}, users: 1}
	columns := columnList(table.Schema, func(column *schema.Column) string {
		if column.Type == schema.JSON { // the appender would encode the text as a JSON string
			return duckdb.QuoteName(column.Name) + " VARCHAR"
		}
		return duckdb.QuoteName(column.Name) + " " + column.SQLType()
	})
	if err := c.db.Exec(ctx, fmt.Sprintf("CREATE TABLE %s.%s (slice_id BIGINT, %s)", duckdb.InlinedSchema, held.name, columns)); err != nil {
		return nil, err
	}
	c.current[table.ID] = held
	return held, nil
}

func (c *inlinedCache) retireLocked(table catalog.Table) {
	c.releaseLocked(c.current[table.ID])
	delete(c.current, table.ID)
}

func (c *inlinedCache) releaseLocked(held *inlinedCopy) {
	held.users--
	if held.users == 0 {
		_ = c.db.Exec(context.Background(), "DROP TABLE "+duckdb.InlinedSchema+"."+held.name) // a failure costs only memory
	}
}

// fillLocked adds the slices that a copy lacks.
func (c *inlinedCache) fillLocked(ctx context.Context, held *inlinedCopy, table catalog.Table, slices []catalog.Slice) error {
	var missing []catalog.Slice
	for _, slice := range slices {
		if _, loaded := held.arrivals[slice.ID]; !loaded {
			missing = append(missing, slice)
		}
	}
	// ctx stops the loading between groups only, so that a cancelled query leaves a copy that the next can use.
	uncancelled := context.WithoutCancel(ctx)
	for len(missing) > 0 && ctx.Err() == nil {
		var group []duckdb.Slice
		for size := int64(0); size < appendBytes && len(missing) > 0; missing = missing[1:] {
			slice := missing[0]
			batch := rows.NewBatch(table.Schema)
			if err := c.lake.ReadSlice(uncancelled, table, slice, batch); err != nil {
				return err
			}
			group = append(group, duckdb.Slice{ID: slice.ID, Rows: batch})
			size += slice.Size
			held.arrivals[slice.ID] = slice.FirstArrival
			held.bytes += slice.Size
		}
		if err := c.db.Append(uncancelled, held.name, group); err != nil {
			return err
		}
	}
	return nil
}

// contradicts reports that the copy holds other rows under the id of one of the slices.
func (held *inlinedCopy) contradicts(slices []catalog.Slice) bool {
	for _, slice := range slices {
		arrival, loaded := held.arrivals[slice.ID]
		if loaded && arrival != slice.FirstArrival {
			return true
		}
	}
	return false
}

func (held *inlinedCopy) selectSlices(table *schema.Table, slices []catalog.Slice) string {
	ids := make([]string, len(slices))
	for i, slice := range slices {
		ids[i] = strconv.FormatInt(slice.ID, 10)
	}
	columns := columnList(table, func(c *schema.Column) string {
		return duckdb.QuoteName(c.Name) + "::" + c.SQLType() + " AS " + duckdb.QuoteName(c.Name)
	})
	// One literal, where an IN list would be an expression to bind for every slice.
	return fmt.Sprintf("SELECT %s FROM %s.%s WHERE slice_id IN (SELECT unnest('[%s]'::BIGINT[]))",
		columns, duckdb.InlinedSchema, held.name, strings.Join(ids, ","))
}
