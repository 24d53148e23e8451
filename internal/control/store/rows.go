package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"
)

// Querier is a Store or a Tx.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Collect scans each row into the targets of a new T. Its list is never nil.
func Collect[T any](ctx context.Context, db Querier, targets func(*T) []any, query string, args ...any) ([]T, error) {
	result, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	all := []T{}
	for result.Next() {
		var row T
		if err := result.Scan(targets(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, result.Err()
}

// First is Collect for a query of at most one row.
func First[T any](ctx context.Context, db Querier, targets func(*T) []any, query string, args ...any) (row T, found bool, err error) {
	all, err := Collect(ctx, db, targets, query, args...)
	if len(all) == 0 {
		return row, false, err
	}
	return all[0], true, nil
}

// Only is the targets of a query of one column.
func Only[T any](value *T) []any { return []any{value} }

// Micros stores a time as Unix microseconds, and the zero time as NULL. It is an argument or a target.
type Micros struct{ Time *time.Time }

// At is a time as an argument.
func At(t time.Time) Micros { return Micros{&t} }

// Value implements driver.Valuer.
func (m Micros) Value() (driver.Value, error) {
	if m.Time.IsZero() {
		return nil, nil
	}
	return m.Time.UnixMicro(), nil
}

// Scan implements sql.Scanner.
func (m Micros) Scan(stored any) error {
	switch n := stored.(type) {
	case nil:
		*m.Time = time.Time{}
	case int64:
		*m.Time = time.UnixMicro(n).UTC()
	default:
		return fmt.Errorf("expected microseconds, found %T", stored)
	}
	return nil
}

// JSON stores a value as text. It is an argument or, with a pointer, a target.
type JSON struct{ Of any }

// Value implements driver.Valuer.
func (j JSON) Value() (driver.Value, error) {
	text, err := json.Marshal(j.Of)
	return string(text), err
}

// Scan implements sql.Scanner.
func (j JSON) Scan(stored any) error {
	text, isText := stored.(string)
	if !isText {
		return fmt.Errorf("expected JSON, found %T", stored)
	}
	return json.Unmarshal([]byte(text), j.Of)
}

// NewID returns a unique id. Later ones sort after earlier ones.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }
