package worker

import (
	"context"
	"database/sql"
	"encoding/gob"
	"slices"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/duckdb"
	"github.com/tarnhq/tarn/internal/query/sqlguard"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// handler answers requests inside a worker process. Nothing here is ever cancelled: the process is killed.
type handler struct {
	replies *gob.Encoder
	db      *duckdb.DB
	watch   *memoryWatch

	// These belong to the present query.
	conn   *sql.Conn
	reads  []sqlguard.Read
	result *duckdb.Result
}

// answer fails only if the server is gone.
func (h *handler) answer(r request) error {
	ctx := context.Background()
	var out reply
	var err error
	switch r.Op {
	case opOpen:
		h.db, err = duckdb.Open(ctx, r.DuckDB)
		h.watch = startMemoryWatch(r.MemoryBytes)
	case opCheck:
		h.watch.resume()
		out.Checked, err = h.check(ctx, r.SQL, r.Reports)
	case opBegin:
		out.Ranges, err = beginWithRanges(ctx, h.conn, h.reads)
	case opExec:
		_, err = h.conn.ExecContext(ctx, r.SQL)
	case opExecApart:
		err = h.db.Exec(ctx, r.SQL)
	case opAppend:
		err = h.append(ctx, r.Table, r.Slices)
	case opRun:
		out.Summary, err = h.run(ctx, r.Select)
	case opWriteRows:
		h.result.IsSmall = h.watch.hasRoomForCopies()
		err = h.result.WriteRows(ctx, output{h.replies})
	case opFinish:
		err = h.finish()
		out.Usage = h.watch.pause()
	}
	out.Error = toWire(err)
	return h.replies.Encode(out)
}

// check runs here because parsing is not safe either: DuckDB's tree can be exponentially larger than its SQL.
func (h *handler) check(ctx context.Context, text string, reports []string) (checked Checked, err error) {
	h.conn, err = h.db.Connect(ctx)
	if err != nil {
		return checked, err
	}
	tree, err := duckdb.Parse(ctx, h.conn, text)
	if err != nil {
		return checked, err
	}
	query, err := sqlguard.Check(text, tree, reports...)
	if err != nil {
		return checked, err
	}
	h.reads = query.Reads
	var tables []string
	for _, read := range query.Reads {
		tables = append(tables, read.Table.Name)
	}
	return Checked{ListsTables: query.ListsTables, Tables: distinct(tables), Reports: distinct(query.Reports)}, nil
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func (h *handler) append(ctx context.Context, table string, encoded []encodedSlice) error {
	decoded := make([]duckdb.Slice, len(encoded))
	for i, slice := range encoded {
		decoded[i] = duckdb.Slice{ID: slice.ID, Rows: rows.NewBatch(schema.TableNamed(slice.Table))}
		if err := decoded[i].Rows.ReadBinary(slice.Rows); err != nil {
			return err
		}
	}
	return h.db.Append(ctx, table, decoded)
}

func (h *handler) run(ctx context.Context, query duckdb.Select) (summary duckdb.Summary, err error) {
	h.result, err = h.db.Run(ctx, h.conn, query)
	if err != nil {
		return summary, err
	}
	size := 0
	for _, column := range h.result.Columns {
		size += len(column.Name) + len(column.Type)
	}
	if size > maxColumnsBytes {
		return summary, errs.TooLarge.Errorf("the names and types of the result's columns take over %s; select fewer", bytesize.Size(maxColumnsBytes))
	}
	return h.result.Summary, nil
}

// finish drops all that the query made: its views, its result and its transaction go with the connection.
func (h *handler) finish() error {
	if h.result != nil {
		h.result.Close()
	}
	conn := h.conn
	h.conn, h.reads, h.result = nil, nil, nil
	if conn == nil {
		return nil
	}
	return conn.Close()
}

// output sends rows in pieces, so that the server holds little however wide a row is.
type output struct{ replies *gob.Encoder }

func (o output) Write(data []byte) (int, error) {
	const pieceBytes = 64 << 10
	for piece := range slices.Chunk(data, pieceBytes) {
		if err := o.replies.Encode(reply{Output: piece}); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}
