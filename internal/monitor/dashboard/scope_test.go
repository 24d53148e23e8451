package dashboard

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/explore"
)

func TestReferencesAreFilledIn(t *testing.T) {
	start := time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	choices := map[string]choice{"one": {values: []string{`a'b"`}}, "n": {values: []string{"5m"}}, "many": {values: []string{"a.b", "c"}}, "all": {anything: true}}
	s := scope{
		variables: []Variable{{Name: "one"}, {Name: "n"}, {Name: "many", Multiple: true}, {Name: "all", Multiple: true}},
		choose:    func(v Variable) (choice, error) { return choices[v.Name], nil },
		period:    explore.Period{From: start, To: start.Add(time.Hour)}, step: 30 * time.Second,
	}
	check := func(fill func(string) (string, error), text, want string) {
		t.Helper()
		got, err := fill(text)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	refused := func(fill func(string) (string, error), text, cause string) {
		t.Helper()
		_, err := fill(text)
		require.ErrorContains(t, err, cause)
		require.Equal(t, errs.BadInput, errs.KindOf(err))
	}
	check(s.filter, `k=$one j=(x, ${many}) i=$all`, `k="a'b\"" j=(x, a.b, c)`)
	check(s.filter, `k!=$many OR k!=$all`, `(NOT k=(a.b, c) OR NOT service=*)`)
	check(s.filter, `$many k~"^$many$" duration>$n`, `("a.b" OR "c") k~"^(?:a\\.b|c)$" duration>5m`)
	check(s.filter, `"costs $USD" k=$$one`, `("costs $USD") k=$one`)
	check(s.filter, `k=$all`, ``)
	refused(s.filter, `k=$oen`, `there is no variable $oen; this query can use $one, $n`)
	refused(s.filter, `k>$many`, `several values`)
	refused(s.filter, `k="/$many"`, `must be the whole value`)

	check(s.promQL, `x{a="$one", b != '1.$many', c=~"$all.+"}[$n] # $no`, `x{a=~"(?:a'b\")", b !~"1\\.(?:a\\.b|c)", c=~"(?s:.*).+"}[5m] # $no`)
	check(s.promQL, `sum by ($many) (x[$__rate_interval:$__interval] offset $__range)`, `sum by (a.b, c) (x[3m:30s] offset 1h)`)
	check(s.promQL, `label_replace(x, "a", "$1 $group $n", "b", "#")`, `label_replace(x, "a", "$1 $group 5m", "b", "#")`)
	refused(s.promQL, `x{a=$one}`, `outside quotes`)
	refused(s.promQL, `x{a="$oen"}`, `there is no variable`)

	check(s.sql, `a=$one AND b not in ( $many ) AND c LIKE '%''$one'`, `a= 'a''b"'  AND b NOT IN ('a.b', 'c') AND c LIKE '%''a''b"'`)
	check(s.sql, `time >= $__from - $__range`, `time >= CAST('2026-01-02T03:00:00Z' AS TIMESTAMPTZ) - to_milliseconds(3600000)`)
	const untouched = `"$one" /* /* */ $one ' */ $$ $one $$ $q$ ' $q$ E'\' $one' '$.a' '/$key' -- $one '`
	check(s.sql, untouched+"\n$n", untouched+"\n '5m' ")
	refused(s.sql, `a = $many`, `only as a list`)
	refused(s.sql, `a = $from`, `there is no variable $from`)
}
