// Package sqlguard decides whether a user's SQL may run, and what it reads.
//
// It works on DuckDB's own parse tree and allows only what it knows, because DuckDB's
// sandbox still lets a query read and write any file inside the lake's directory.
package sqlguard

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/table/schema"
)

func refuse(format string, args ...any) error { return errs.BadInput.Errorf(format, args...) }

const readOnly = "Tarn runs only SELECT: SQL cannot write, change settings or load extensions"

var (
	queryNodes = []string{"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"}
	// containerRefs name nothing themselves; what they hold is checked in turn.
	containerRefs = []string{"EMPTY", "JOIN", "SUBQUERY", "EXPRESSION_LIST", "PIVOT"}
	// tableFunctions compute rows from their arguments alone.
	tableFunctions = []string{"generate_series", "json_each", "json_tree", "pg_timezone_names", "range", "repeat", "test_all_types", "unnest"}
	// forbiddenFunctions are the scalar functions and macros that reach beyond their arguments.
	forbiddenFunctions = []string{
		"current_query", "current_setting", "currval", "format_type", "get_block_size", "getenv", "getvariable",
		"json_serialize_plan", "nextval", "pg_get_constraintdef", "pg_get_viewdef", "pg_sleep", "setval", "sleep_ms", "write_log",
	}
)

// Query is SQL that may run.
type Query struct {
	// ListsTables is set for SHOW TABLES, which DuckDB would answer with its own objects too.
	ListsTables bool
	// Reads has an entry for each mention of a table.
	Reads []Read
	// Reports are the other tables that it names.
	Reports []string
}

// Read is one mention of a table.
type Read struct {
	Table *schema.Table
	// Bounds hold for the time of every row that can affect the result.
	Bounds []Bound
}

// Check takes the SQL and what json_serialize_sql made of it, and the tables that it may read besides the schema's.
func Check(sql string, serialized []byte, reports ...string) (*Query, error) {
	tree, err := parseTree(serialized)
	if err != nil {
		return nil, refuse("the query is nested too deeply to check")
	}
	statements := tree.children("statements")
	switch {
	case tree.text("error_type") == "not implemented":
		return nil, refuse("%s%s", readOnly, pivotHint(sql))
	case tree.has("error_type"):
		return nil, refuse("%s%s", tree.text("error_message"), position(sql, tree.text("position")))
	case len(statements) == 0:
		return nil, refuse("the SQL is empty; send one SELECT statement")
	case len(statements) > 1:
		return nil, refuse("the SQL has %d statements; send one SELECT at a time", len(statements))
	}
	if isShowTables(sql, statements[0]) {
		return &Query{ListsTables: true}, nil
	}
	c := checker{reports: reports}
	if err := c.object(statements[0], scope{}); err != nil {
		return nil, err
	}
	if c.redefinesClock {
		for i := range c.query.Reads {
			c.query.Reads[i].Bounds = nil
		}
	}
	return &c.query, nil
}

func isShowTables(sql string, statement node) bool {
	from := statement.child("node").child("from_table")
	return from.text("type") == "SHOW_REF" && from.text("table_name") == `"tables"` && strings.HasPrefix(fold(strings.TrimSpace(sql)), "show")
}

func pivotHint(sql string) string {
	if strings.Contains(fold(sql), "pivot") {
		return ". A PIVOT must list its values, as in ON status IN ('ok', 'error')"
	}
	return ""
}

// position turns DuckDB's byte offset into words.
func position(sql, offset string) string {
	at, err := strconv.Atoi(offset)
	if err != nil || at < 0 || at > len(sql) {
		return ""
	}
	lines := strings.Split(sql[:at], "\n")
	return fmt.Sprintf(" (line %d, column %d)", len(lines), len([]rune(lines[len(lines)-1]))+1)
}

// checker walks every member of a parse tree, and stops at the first that is not allowed. A kind of query or of
// table reference that it does not know is refused, so that what a new DuckDB adds stays closed until it is listed here.
type checker struct {
	query   Query
	reports []string
	// redefinesClock is set if the query gives a name such as current_date a meaning of its own.
	redefinesClock bool
}

// scope is what the nodes around the one being visited give it.
type scope struct {
	// ctes are the visible common table expressions. Too few refuses a good query; too many admits a bad one.
	ctes []string
	// filter is the WHERE clause that applies to the table reference being visited, if any.
	filter filter
}

func (s scope) with(cte string) scope { return scope{ctes: append(slices.Clip(s.ctes), fold(cte))} }

func (c *checker) value(v any, s scope) error {
	switch v := v.(type) {
	case map[string]any:
		return c.object(v, s)
	case []any:
		for _, item := range v {
			if err := c.value(item, s); err != nil {
				return err
			}
		}
	case string:
		c.redefinesClock = c.redefinesClock || slices.Contains(clockColumns, fold(v))
	}
	return nil
}

func (c *checker) object(n node, s scope) error {
	switch {
	case n.has("cte_map") || strings.HasSuffix(n.text("type"), "_NODE"):
		return c.queryNode(n, s)
	case n.has("class"):
		return c.expression(n, s)
	case n.has("query_location"):
		return c.tableRef(n, s)
	}
	return c.members(n, s)
}

// members visits all but the named members. No filter applies inside them.
func (c *checker) members(n node, s scope, except ...string) error {
	for _, key := range slices.Sorted(maps.Keys(n)) {
		if !slices.Contains(except, key) {
			if err := c.value(n[key], scope{ctes: s.ctes}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *checker) queryNode(n node, s scope) error {
	if !slices.Contains(queryNodes, n.text("type")) {
		return refuse(readOnly)
	}
	// A common table expression sees those before it, and not itself.
	for _, cte := range n.child("cte_map").children("map") {
		if strings.ContainsAny(cte.text("key"), `./\`) {
			return refuse("the name %q looks like a file's; give the common table expression another", cte.text("key"))
		}
		if err := c.members(cte, s); err != nil {
			return err
		}
		s = s.with(cte.text("key"))
	}
	if n.text("type") == "RECURSIVE_CTE_NODE" {
		if err := c.value(n["right"], s.with(n.text("cte_name"))); err != nil {
			return err
		}
		return c.members(n, s, "cte_map", "right")
	}
	if err := c.value(n["from_table"], scope{ctes: s.ctes, filter: filterOf(n)}); err != nil {
		return err
	}
	return c.members(n, s, "cte_map", "from_table")
}

func (c *checker) expression(n node, s scope) error {
	if name := fold(n.text("function_name")); name != "" {
		path := n.qualifiedName()
		if slices.Contains(forbiddenFunctions, name) || strings.HasPrefix(name, "__") || len(path) > 1 && path[0] == "system" {
			return refuse("the function %s is not allowed: SQL cannot reach Tarn's settings or internals", strings.Join(path, "."))
		}
	}
	if n.text("class") == "PARAMETER" {
		return refuse("the SQL has a parameter; write the value in its place")
	}
	return c.members(n, s, "column_names")
}

func (c *checker) tableRef(n node, s scope) error {
	kind := n.text("type")
	switch {
	case kind == "BASE_TABLE":
		if err := c.baseTable(n, s); err != nil {
			return err
		}
	case kind == "TABLE_FUNCTION":
		path := n.child("function").qualifiedName()
		if len(path) != 1 || !slices.Contains(tableFunctions, path[0]) {
			return refuse("the table function %s is not allowed: SQL reads only %s, and no file by name. The table functions allowed are %s",
				strings.Join(path, "."), tableNames(), strings.Join(tableFunctions, ", "))
		}
	case kind == "SHOW_REF" && n.has("query") && len(n.qualifiedName()) == 0: // DESCRIBE or SUMMARIZE
	case kind == "JOIN" && keepsFilter(n):
		for _, side := range []string{"left", "right"} {
			if err := c.value(n[side], s); err != nil {
				return err
			}
		}
		return c.members(n, s, "left", "right")
	case !slices.Contains(containerRefs, kind):
		return refuse("this kind of statement is not allowed: SQL reads only %s. SHOW TABLES and DESCRIBE work", tableNames())
	}
	return c.members(n, s)
}

func (c *checker) baseTable(n node, s scope) error {
	path := n.qualifiedName()
	if n.has("at_clause") {
		return refuse("AT is not supported; give the snapshot beside the SQL, as `snapshot` or --snapshot")
	}
	if len(path) == 1 && slices.Contains(s.ctes, path[0]) {
		return nil
	}
	if len(path) == 1 || len(path) == 2 && path[0] == "main" {
		name := path[len(path)-1]
		if slices.Contains(c.reports, name) {
			c.query.Reports = append(c.query.Reports, name)
			return nil
		}
		if table := schema.TableNamed(name); table != nil {
			c.query.Reads = append(c.query.Reads, Read{Table: table, Bounds: s.filter.boundsOn(n)})
			return nil
		}
	}
	return refuse("there is no table %q: SQL reads only %s, and no file by name", strings.Join(path, "."),
		strings.Join(slices.Insert(slices.Clone(c.reports), 0, tableNames()), ", "))
}

func tableNames() string {
	var names []string
	for _, table := range schema.Tables() {
		names = append(names, table.Name)
	}
	return strings.Join(names, ", ")
}
