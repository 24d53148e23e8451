package duckdb

import (
	"context"
	"database/sql"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// Parse returns DuckDB's parse tree of some SQL as JSON, and runs nothing. A syntax error is described in that JSON.
func Parse(ctx context.Context, conn *sql.Conn, text string) (tree []byte, err error) {
	// DuckDB's C interface would end the text at a NUL, and the tree would show less than is later run.
	if strings.ContainsRune(text, 0) {
		return nil, errs.BadInput.Errorf("the SQL holds a NUL character; write chr(0)")
	}
	query := "SELECT json_serialize_sql(" + QuoteText(text) + ", skip_null := true, skip_empty := true)::VARCHAR"
	err = conn.QueryRowContext(ctx, query).Scan(&tree)
	return tree, err
}
