package pagescan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/table/schema"
)

func TestAConditionIsDeclinedWithoutReadingAnything(t *testing.T) {
	for text, want := range map[string]error{
		"": nil,
		`service=a level>=warn NOT k=(1, b) (k>0.5 OR k=*) "refused"`: nil,
		"k=1 OR NOT (service=a k~b)":                                  errRegexp,
		"żółć":                                                        errSearchText,
		`k="[1]"`:                                                     errCompound,
		strings.Repeat("k=1 ", maxPasses):                             nil,
		strings.Repeat("k=1 ", maxPasses+1):                           errTooManyPasses,
	} {
		condition, err := plan.Compile(schema.Logs.Table, text)
		require.NoError(t, err, text)
		_, err = compile(condition)
		require.Equal(t, want, err, text)
	}
	_, err := compile(plan.And{nil, plan.RawSQL("true")})
	require.ErrorIs(t, err, ErrDeclined)
	require.True(t, errs.KindOf(err).IsCallers(), "or else the session would check the whole file for damage")
}
