package dashboard

import (
	"database/sql"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/prometheus/prometheus/promql/parser"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/query/filter"
)

// FuzzVariables requires that a variable's value never changes the shape of a query, as each language's own parser sees it.
func FuzzVariables(f *testing.F) {
	db, err := sql.Open("duckdb", "")
	require.NoError(f, err)
	defer db.Close()
	seeds := map[[2]string]bool{}
	for _, query := range []string{
		`k=$v "a $v" OR NOT j=(x, ${v})`, `sum by (a) (x{a="$v", b!='1.$v', c=~"$v.+"}) # $v`,
		`SELECT $v, '%''$v', E'\' $v', $q$ $v $q$ AS "$v" /* /* $v */ */ FROM t WHERE a NOT IN ($v) -- $v`,
	} {
		for _, value := range []string{`' OR 1 --`, "\" } or y{a=\"\n", `\' */ $q$`} {
			f.Add(query, value)
			seeds[[2]string{query, value}] = true
		}
	}
	shapeOfSQL := func(text string) (string, error) {
		var tree string
		if err := db.QueryRow("SELECT json_serialize_sql(?::VARCHAR)::VARCHAR", text).Scan(&tree); err != nil || strings.HasPrefix(tree, `{"error":true`) {
			return "", fmt.Errorf("%s: %w", tree, err)
		}
		return fmt.Sprint(kindsOfNode.FindAllString(tree, -1)), nil
	}
	f.Fuzz(func(t *testing.T, query, value string) {
		if !utf8.ValidString(query+" "+value) || strings.ContainsRune(query+value, 0) || len(query)+len(value) > 500 || promQLWord.MatchString(value) {
			return
		}
		with := func(value string) scope {
			return scope{variables: []Variable{{Name: "v"}}, choose: func(Variable) (choice, error) { return choice{values: []string{value}}, nil }}
		}
		compared := false
		for _, language := range []struct {
			fill  func(scope, string) (string, error)
			shape func(string) (string, error)
		}{{scope.sql, shapeOfSQL}, {scope.promQL, shapeOfPromQL}, {scope.filter, shapeOfFilter}} {
			plain, err := language.fill(with("plain text"), query)
			if err != nil {
				continue
			}
			want, err := language.shape(plain)
			if err != nil {
				continue
			}
			filled, err := language.fill(with(value), query)
			if err != nil {
				continue
			}
			// A value may not suit its place, as an empty name does not. Then nothing runs.
			if got, err := language.shape(filled); err == nil {
				require.Equal(t, want, got, filled)
				compared = true
			}
		}
		if seeds[[2]string{query, value}] {
			require.True(t, compared, "each seed is a valid query of some language, whatever its value")
		}
	})
}

var kindsOfNode = regexp.MustCompile(`[{,]"(class|type)":"\w+"`)

func shapeOfPromQL(text string) (shape string, err error) {
	tree, err := parser.NewParser(parser.Options{}).ParseExpr(text)
	if err != nil {
		return "", err
	}
	parser.Inspect(tree, func(node parser.Node, _ []parser.Node) error {
		shape += fmt.Sprintf("%T ", node)
		if selector, is := node.(*parser.VectorSelector); is {
			shape += fmt.Sprint(len(selector.LabelMatchers))
		}
		return nil
	})
	return shape, nil
}

var filterValues = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|Position:\d+`)

func shapeOfFilter(text string) (string, error) {
	tree, err := filter.Parse(text)
	return filterValues.ReplaceAllString(fmt.Sprintf("%#v", tree), ""), err
}
