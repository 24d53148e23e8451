package catalog

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// These types convert between Go values and the columns of the catalog's own tables.

// timeLayout is how DuckLake spells a time. Its fixed width makes text order time order.
const timeLayout = "2006-01-02 15:04:05.000000-07"

func formatTime(t time.Time) string { return t.UTC().Format(timeLayout) }

// asTimeText reads a time into DuckLake's spelling, which SQLite stores and PostgreSQL does not.
type asTimeText struct{ text *string }

func (t asTimeText) Scan(stored any) error {
	if at, isTime := stored.(time.Time); isTime {
		stored = formatTime(at)
	}
	*t.text = fmt.Sprint(stored)
	return nil
}

// asMicros stores a time as Unix microseconds.
type asMicros struct{ time *time.Time }

func micros(t time.Time) asMicros { return asMicros{&t} }

func (m asMicros) Value() (driver.Value, error) { return m.time.UnixMicro(), nil }

func (m asMicros) Scan(stored any) error {
	n, ok := stored.(int64)
	if !ok {
		return errs.Damaged.Errorf("expected microseconds, found %T", stored)
	}
	*m.time = time.UnixMicro(n).UTC()
	return nil
}

// asJSON stores a value in a text column.
type asJSON[T any] struct{ value *T }

func (j asJSON[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(j.value)
	return string(text), err
}

func (j asJSON[T]) Scan(stored any) error {
	text, ok := stored.(string)
	if !ok {
		return errs.Damaged.Errorf("expected JSON text, found %T", stored)
	}
	return errs.Damaged.Wrap(json.Unmarshal([]byte(text), j.value))
}
