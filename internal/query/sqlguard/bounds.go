package sqlguard

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// Bound compares a table's time with an expression that reads no table. It includes its end.
type Bound struct {
	Lower, Upper bool
	expression   node
}

var (
	clockColumns = []string{"current_timestamp", "current_date"}
	// stableFunctions give the same result whenever one transaction calls them. So do those that start with to_.
	stableFunctions = []string{
		"+", "-", "*", "/", "trunc", "now", "today", "get_current_timestamp", "transaction_timestamp", "ago",
		"date_trunc", "datetrunc", "time_bucket", "epoch_ms", "make_date", "make_timestamp", "make_timestamptz", "strptime", "timezone",
	}
)

// filter is the WHERE clause over a FROM clause.
type filter struct {
	where node
	// soleTable says that FROM is one table, so that a bare "time" must be its column.
	soleTable bool
}

func filterOf(selectNode node) filter {
	if selectNode.has("sample") { // it draws from the rows before WHERE
		return filter{}
	}
	return filter{where: selectNode.child("where_clause"), soleTable: selectNode.child("from_table").text("type") == "BASE_TABLE"}
}

// keepsFilter reports that leaving out a side's rows only removes their own results, or pads
// results with NULLs that the comparison rejects. In an ASOF join, another row would step in.
func keepsFilter(join node) bool {
	return slices.Contains([]string{"REGULAR", "CROSS"}, join.text("ref_type")) &&
		slices.Contains([]string{"INNER", "LEFT", "RIGHT", "FULL"}, join.text("join_type")) && join.text("alias") == ""
}

func (f filter) boundsOn(table node) []Bound {
	if table.has("sample") || len(table.names("column_name_alias")) > 0 {
		return nil
	}
	name := fold(cmp.Or(table.text("alias"), table.text("table_name")))
	isTime := func(n node) bool {
		column := n.names("column_names")
		return n.text("class") == "COLUMN_REF" &&
			(slices.Equal(column, []string{name, "time"}) || f.soleTable && slices.Equal(column, []string{"time"}))
	}
	return slices.DeleteFunc(comparisons(f.where, isTime), func(b Bound) bool { return !isStable(b.expression) })
}

// comparisons finds what must hold of a column for the condition to be true.
func comparisons(condition node, isColumn func(node) bool) []Bound {
	kind := condition.text("type")
	switch kind {
	case "CONJUNCTION_AND":
		var bounds []Bound
		for _, part := range condition.children("children") {
			bounds = append(bounds, comparisons(part, isColumn)...)
		}
		return bounds
	case "COMPARE_BETWEEN":
		if isColumn(condition.child("input")) {
			return []Bound{{Lower: true, expression: condition.child("lower")}, {Upper: true, expression: condition.child("upper")}}
		}
		return nil
	}
	above := kind == "COMPARE_EQUAL" || strings.HasPrefix(kind, "COMPARE_GREATERTHAN")
	below := kind == "COMPARE_EQUAL" || strings.HasPrefix(kind, "COMPARE_LESSTHAN")
	left, right := condition.child("left"), condition.child("right")
	switch {
	case !above && !below:
	case isColumn(left):
		return []Bound{{Lower: above, Upper: below, expression: right}}
	case isColumn(right):
		return []Bound{{Lower: below, Upper: above, expression: left}}
	}
	return nil
}

// isStable reports that an expression reads no row, and has one value throughout a transaction.
func isStable(n node) bool {
	switch n.text("class") {
	case "CONSTANT":
		return true
	case "CAST":
		return isStable(n.child("child"))
	case "COLUMN_REF":
		column := n.names("column_names")
		return len(column) == 1 && slices.Contains(clockColumns, column[0])
	case "FUNCTION":
		path := n.qualifiedName()
		return len(path) == 1 && (slices.Contains(stableFunctions, path[0]) || strings.HasPrefix(path[0], "to_")) &&
			!slices.ContainsFunc(n.children("arguments"), func(argument node) bool { return !isStable(argument.child("expression")) })
	}
	return false
}

// SelectBounds returns the input for json_deserialize_sql of a SELECT with a column for each bound's expression.
func SelectBounds(bounds []Bound) (string, error) {
	expressions := make([]node, len(bounds))
	for i, b := range bounds {
		expressions[i] = b.expression
	}
	tree, err := json.Marshal(node{"error": false, "statements": []node{{"node": node{
		"type": "SELECT_NODE", "cte_map": node{}, "select_list": expressions,
		"from_table": node{"type": "EMPTY"}, "aggregate_handling": "STANDARD_HANDLING",
	}}}})
	return string(tree), err
}
