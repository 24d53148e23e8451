package dashboard

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// noValue stands in a name for a key that a group lacks.
const noValue = "(none)"

// roles says which columns of a table name a row, and which are its numbers.
type roles struct {
	columns        []PanelColumn
	names, numbers []int
}

// rolesOf leaves out the column at skip.
func (t PanelTable) rolesOf(skip int) (roles, error) {
	r := roles{columns: t.Columns}
	for i, column := range t.Columns {
		switch {
		case i == skip:
		case column.isNumber():
			r.numbers = append(r.numbers, i)
		default:
			r.names = append(r.names, i)
		}
	}
	if len(r.numbers) == 0 {
		return r, errs.BadInput.Errorf("the query has no column of numbers to draw; add one, or make the panel a table")
	}
	return r, nil
}

// name is that of a row's number: the row's names, and the column's if there are several numbers or no names.
func (r roles) name(row []json.RawMessage, number int) string {
	var parts []string
	for _, i := range r.names {
		parts = append(parts, cmp.Or(textOf(row[i], ""), noValue))
	}
	if len(parts) == 0 || len(r.numbers) > 1 {
		parts = append(parts, r.columns[number].Name)
	}
	return strings.Join(parts, " · ")
}

func (t PanelTable) figures(unit string) (figures []PanelFigure, err error) {
	r, err := t.rolesOf(-1)
	// In "SELECT status_code, count(*)", the first number is a name.
	if len(r.names) == 0 && len(r.numbers) > 1 && len(t.Rows) > 1 {
		r.names, r.numbers = slices.Clone(r.numbers[:1]), r.numbers[1:]
	}
	for _, row := range t.Rows {
		for _, i := range r.numbers {
			value := row[i]
			if numberOf(value) == nil {
				value = cell(nil)
			}
			figures = append(figures, PanelFigure{r.name(row, i), value, cmp.Or(unit, t.Columns[i].Unit)})
		}
	}
	return figures, err
}
