package duckdb

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"io"
	"os"
	"strings"
)

// Format is how a result's rows are written.
type Format uint8

// The formats.
const (
	// JSON is an array with an array for each row.
	JSON Format = iota
	// CSV is RFC 4180 with a header. NULL is an empty field, and the empty string is quoted.
	CSV
	// SpreadsheetCSV also puts an apostrophe before text that a spreadsheet would run as a formula.
	SpreadsheetCSV
	// Parquet is a file with DuckDB's own types.
	Parquet
)

// WriteRows streams the rows in the query's format.
func (r *Result) WriteRows(ctx context.Context, to io.Writer) error {
	out := bufio.NewWriterSize(to, 64<<10)
	var err error
	switch r.format {
	case JSON:
		err = r.writeJSON(ctx, out)
	case Parquet:
		err = r.writeParquet(out)
	default:
		err = r.writeCSV(ctx, out)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

func (r *Result) writeJSON(ctx context.Context, out *bufio.Writer) error {
	_ = out.WriteByte('[') // a bufio.Writer keeps its error for the next call
	separator := "["
	err := r.eachRow(ctx, func(cells []sql.NullString, kinds []cellKind) error {
		line := append(out.AvailableBuffer(), separator...)
		separator = ",\n["
		for i, cell := range cells {
			if i > 0 {
				line = append(line, ',')
			}
			if cell.Valid {
				line = kinds[i].appendJSON(line, cell.String)
			} else {
				line = append(line, "null"...)
			}
		}
		_, err := out.Write(append(line, ']'))
		return err
	})
	_ = out.WriteByte(']')
	return err
}

func (r *Result) writeCSV(ctx context.Context, out *bufio.Writer) error {
	writeLine := func(cells []sql.NullString, kinds []cellKind) error {
		line := out.AvailableBuffer()
		for i, cell := range cells {
			if i > 0 {
				line = append(line, ',')
			}
			if cell.Valid {
				line = appendCSVField(line, cell.String, r.format == SpreadsheetCSV && kinds[i] != literalCell)
			}
		}
		_, err := out.Write(append(line, '\n'))
		return err
	}
	header := make([]sql.NullString, len(r.Columns))
	for i, c := range r.Columns {
		header[i] = sql.NullString{String: c.Name, Valid: true}
	}
	if err := writeLine(header, make([]cellKind, len(header))); err != nil {
		return err
	}
	return r.eachRow(ctx, writeLine)
}

// appendCSVField stands in for encoding/csv, which cannot tell NULL from the empty string.
func appendCSVField(line []byte, field string, defuseFormula bool) []byte {
	if defuseFormula && isFormula(field) {
		field = "'" + field
	}
	if field != "" && !strings.ContainsAny(field, ",\"\r\n;\t") {
		return append(line, field...)
	}
	line = append(line, '"')
	line = append(line, strings.ReplaceAll(field, `"`, `""`)...)
	return append(line, '"')
}

// isFormula reports that a spreadsheet could run a field.
func isFormula(field string) bool {
	field = strings.TrimLeft(field, " ")
	return field != "" && strings.ContainsRune("=+-@\t\r", rune(field[0]))
}

// The driver copies a whole result out of DuckDB's memory limit, so rows are fetched in pages.
const (
	maxPageRows = 32 << 10
	pageBytes   = 2 << 20
	// cellOverhead is what a cell costs besides its text.
	cellOverhead = 16
)

// pageEnds cuts a range of rows into pages of about pageBytes.
func (r *Result) pageEnds(ctx context.Context, from, to int64) (ends []int64, err error) {
	if r.IsSmall || to-from == 1 {
		return []int64{to}, nil
	}
	measured, err := r.conn.QueryContext(ctx, fmt.Sprintf(
		"SELECT coalesce(list_sum([*COLUMNS(*)]), 0)::BIGINT FROM (SELECT strlen(COLUMNS(*)) FROM %s WHERE rowid >= %d AND rowid < %d)", resultTable, from, to))
	if err != nil {
		return nil, err
	}
	defer measured.Close()
	var size, width int64
	for row := from; measured.Next(); row++ {
		if err := measured.Scan(&width); err != nil {
			return nil, err
		}
		if size > 0 && size+width > pageBytes {
			ends = append(ends, row)
			size = 0
		}
		size += width + cellOverhead*int64(len(r.Columns))
	}
	return append(ends, to), measured.Err()
}

// eachRow visits the rows in order. Their cells are valid only during the visit.
func (r *Result) eachRow(ctx context.Context, visit func([]sql.NullString, []cellKind) error) error {
	cells := make([]sql.NullString, len(r.Columns))
	targets := make([]any, len(r.Columns))
	kinds := make([]cellKind, len(r.Columns))
	for i, c := range r.Columns {
		targets[i] = &cells[i]
		kinds[i] = kindOf(c.Type)
	}
	readPage := func(from, to int64) error {
		page, err := r.conn.QueryContext(ctx, fmt.Sprintf("FROM %s WHERE rowid >= %d AND rowid < %d", resultTable, from, to))
		if err != nil {
			return err
		}
		defer page.Close()
		for page.Next() {
			if err := page.Scan(targets...); err != nil {
				return err
			}
			for i := range cells {
				cells[i].String = kinds[i].text(cells[i].String)
			}
			if err := visit(cells, kinds); err != nil {
				return err
			}
		}
		return page.Err()
	}
	for from := int64(0); from < r.Rows; {
		ends, err := r.pageEnds(ctx, from, min(from+maxPageRows, r.Rows))
		if err != nil {
			return err
		}
		for _, end := range ends {
			if err := readPage(from, end); err != nil {
				return err
			}
			from = end
		}
	}
	return nil
}

func (r *Result) writeParquet(out io.Writer) error {
	file, err := os.Open(r.file)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(out, file)
	return err
}
