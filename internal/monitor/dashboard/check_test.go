package dashboard_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/monitor/dashboard"
)

func read(spec string) (dashboard.Dashboard, error) {
	all, err := dashboard.Kind().Read([]byte("{kind: dashboard, id: d, spec: {title: T, " + spec + "}}"))
	return all["d"], err
}

func TestMistakesAreNamed(t *testing.T) {
	for spec, message := range map[string]string{
		`panels: [{type: pie}]`:                                                        `panels[0].type: expected value to be one of`,
		`panels: [{type: bars}]`:                                                       `panels[0].query: a bars panel needs exactly one of`,
		`panels: [{type: bars, query: {sql: a, promql: b}}]`:                           `exactly one of`,
		`panels: [{type: bars, query: {sql: a, filter: b}}]`:                           `goes inside the aggregate`,
		`panels: [{type: logs, query: {sql: a}}]`:                                      `takes a filter`,
		`panels: [{type: logs, query: {filter: "level=loud"}}]`:                        `panels[0].query.filter: level is never = "loud"`,
		`panels: [{type: logs, query: {filter: "a=$b"}}]`:                              `panels[0].query.filter: there is no variable $b`,
		`panels: [{type: value, query: {promql: "sum("}}]`:                             `panels[0].query.promql: 1:5: parse error`,
		`panels: [{type: value, query: {promql: x, min_step: 60}}]`:                    `panels[0].query.min_step: "60" is not a duration`,
		`panels: [{type: value, query: {aggregate: {measures: [mean]}}}]`:              `panels[0].query.aggregate.measures: "mean" is none of`,
		`panels: [{type: text, grid: {x: 3}}]`:                                         `both x and y`,
		`panels: [{type: text, grid: {x: 3, y: 0}}]`:                                   `add up to 15`,
		`panels: [{type: text, grid: {x: 0, y: 0}}, {type: text, grid: {x: 0, y: 2}}]`: `panels[1].grid: it overlaps panels[0]`,
		`variables: [{name: a}]`:                                                       `variables[0]: a variable needs exactly one of`,
		`variables: [{name: a, key: "k,j"}]`:                                           `variables[0].key: `,
		`variables: [{name: a-b, key: k}]`:                                             `variables[0].name`,
		`variables: [{name: a, key: k}, {name: a, key: k}]`:                            `another variable is named a`,
		`variables: [{name: a, key: k, filter: k=$a}]`:                                 `variables[0].filter: there is no variable $a`,
		`variables: [{name: a, label: k, filter: "sum(x)"}]`:                           `variables[0].filter: 1:4: parse error`,
		`variables: [{name: a, values: [1, 2], default: [3]}]`:                         `variables[0].default: "3" is not among`,
	} {
		_, err := read(spec)
		require.ErrorContains(t, err, message, spec)
		require.NotContains(t, err.Error(), "group_by", "it is the API's name for a variable's key")
		require.Equal(t, errs.BadInput, errs.KindOf(err), spec)
	}
}

func TestPanelsWithoutAPlaceFlowAroundTheOthers(t *testing.T) {
	d, err := read(`panels: [{type: heatmap}, {type: text, grid: {x: 0, y: 0, width: 3}}, {type: logs}, {type: text, grid: {width: 3}}]`)
	require.NoError(t, err)
	var places []string
	for _, p := range d.Panels {
		places = append(places, fmt.Sprint(*p.Grid.X, *p.Grid.Y, p.Grid.Width, p.Grid.Height))
	}
	require.Equal(t, []string{"3 0 6 6", "0 0 3 3", "0 6 12 8", "0 14 3 3"}, places)
}
