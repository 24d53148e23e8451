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

// columnRoles says which columns of a table name a row, and which are its numbers.
type columnRoles struct {
	columns        []PanelColumn
	names, numbers []int
}

// rolesOf sorts the columns by their types. It leaves out the one at skip, which may be -1 for none.
func (t PanelTable) rolesOf(skip int) (columnRoles, error) {
	r := columnRoles{columns: t.Columns}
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

// name labels one number of a row. It joins the row's naming columns, and adds the number's own column name if
// there are several columns of numbers, or no naming ones.
func (r columnRoles) name(row []json.RawMessage, number int) string {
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
	if err != nil {
		return nil, err
	}
	// In "SELECT status_code, count(*)", the first number is a name.
	if len(r.names) == 0 && len(r.numbers) > 1 && len(t.Rows) > 1 {
		r.names = slices.Clone(r.numbers[:1])
		r.numbers = r.numbers[1:]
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
	return figures, nil
}
