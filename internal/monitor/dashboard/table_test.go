package dashboard

import (
	"testing"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/stretchr/testify/require"
)

func TestOnlyLabelsThatDifferGetAColumn(t *testing.T) {
	t.Parallel()
	all := promql.Matrix{
		{Metric: labels.FromStrings("__name__", "up", "first", "1", "job", "shop", "pod", "a")},
		{Metric: labels.FromStrings("__name__", "up", "job", "shop", "pod", "b", "second", "1")},
	}
	require.Equal(t, []string{"first", "pod", "second"}, distinguishingLabels(all))
	require.Equal(t, []string{"first", "job", "pod"}, distinguishingLabels(all[:1]))
	require.Empty(t, distinguishingLabels(nil))
}
