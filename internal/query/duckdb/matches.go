package duckdb

import (
	"context"
	"database/sql/driver"
	"errors"
	"regexp"
	"strings"
	"sync"

	goduckdb "github.com/duckdb/duckdb-go/v2"
)

// StoppableMatches names a function like regexp_matches, with a constant pattern, that stops when its query's context ends.
// DuckDB's own is faster, but nothing interrupts it within 2,048 rows, for which a large pattern can take hours.
const StoppableMatches = "tarn_matches"

// DefineStoppableMatches adds that function for every connection.
func (db *DB) DefineStoppableMatches(ctx context.Context) error {
	text, err := goduckdb.NewTypeInfo(goduckdb.TYPE_VARCHAR)
	if err != nil {
		return err
	}
	boolean, err := goduckdb.NewTypeInfo(goduckdb.TYPE_BOOLEAN)
	if err != nil {
		return err
	}
	conn, err := db.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	config := goduckdb.ScalarFuncConfig{InputTypeInfos: []goduckdb.TypeInfo{text, text}, ResultTypeInfo: boolean}
	return goduckdb.RegisterScalarUDF(conn, StoppableMatches, &matchesFunction{config})
}

type matchesFunction struct{ config goduckdb.ScalarFuncConfig }

func (f *matchesFunction) Config() goduckdb.ScalarFuncConfig { return f.config }

func (*matchesFunction) Executor() goduckdb.ScalarFuncExecutor {
	return goduckdb.ScalarFuncExecutor{ScalarBinder: bindMatches, RowContextExecutor: matchRow}
}

// patternKey finds a call's pattern in its context. That is compiled at the first row,
// since DuckDB binds a query more than once, and may never run a call.
type patternKey struct{}

func bindMatches(ctx context.Context, arguments []goduckdb.ScalarUDFArg) (context.Context, error) {
	pattern, isConstant := arguments[1].Value.(string)
	if !isConstant {
		return nil, errors.New("the pattern must be a constant")
	}
	compile := sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile(pattern) })
	return context.WithValue(ctx, patternKey{}, compile), nil
}

// shortText is how many bytes are matched in one step. The largest pattern that a filter may have takes a fraction of a second for them.
const shortText = 1 << 10

func matchRow(ctx context.Context, values []driver.Value) (any, error) {
	pattern, err := ctx.Value(patternKey{}).(func() (*regexp.Regexp, error))()
	if err != nil {
		return nil, err
	}
	text, _ := values[0].(string)
	if len(text) <= shortText {
		return pattern.MatchString(text), ctx.Err()
	}
	reader := strings.NewReader(text)
	matches := pattern.MatchReader(runeFunc(func() (rune, int, error) {
		if err := ctx.Err(); err != nil {
			return 0, 0, err
		}
		return reader.ReadRune()
	}))
	return matches, ctx.Err()
}

type runeFunc func() (rune, int, error)

func (f runeFunc) ReadRune() (rune, int, error) { return f() }
