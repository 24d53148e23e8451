package alert

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/errs"
)

func TestATenantIsShownOnlyTheFailuresOfItsOwnRule(t *testing.T) {
	for _, kind := range errs.Kinds() {
		failure, isOwn := explain(kind.Errorf("parquet/other/logs"), time.Second)
		shown := kind == errs.BadInput || kind == errs.TooLarge
		require.Equal(t, shown, strings.Contains(failure, "other"), kind)
		require.Equal(t, shown || kind == errs.TimedOut, isOwn, kind)
	}
	failure, isOwn := explain(errNotReady, time.Second)
	require.True(t, isOwn)
	require.Equal(t, errNotReady.Error(), failure)
}

func TestAPreviewSaysThatThereIsAnOutageButNotWhere(t *testing.T) {
	s := &Service{options: Options{Logger: zap.NewNop()}}
	for cause, want := range map[errs.Kind]errs.Kind{errs.TryAgain: errs.TryAgain, errs.Damaged: errs.Internal, errs.Conflict: errs.Internal} {
		err := s.previewFailure(t.Context(), &compiledRule{}, cause.Errorf("parquet/other/logs"))
		require.Equal(t, want, errs.KindOf(err))
		require.NotContains(t, err.Error(), "other")
	}
}
