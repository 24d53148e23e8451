package errs_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
)

func TestKindSurvivesWrapping(t *testing.T) {
	outage := errs.TryAgain.Errorf("reading: %w", io.ErrUnexpectedEOF)
	wrapped := errors.Join(errors.New("closing"), fmt.Errorf("a query: %w", outage))
	require.Equal(t, errs.TryAgain, errs.KindOf(wrapped))
	require.ErrorIs(t, wrapped, io.ErrUnexpectedEOF)
	require.EqualError(t, outage, "reading: unexpected EOF")
}

func TestOutermostKindCounts(t *testing.T) {
	require.Equal(t, errs.BadInput, errs.KindOf(errs.BadInput.Wrap(errs.NotFound.Errorf("no such table"))))
	require.Equal(t, errs.TryAgain, errs.KindOf(errs.TryAgain.Wrap(context.DeadlineExceeded)), "a bucket that hangs is an outage")
	require.NoError(t, errs.BadInput.Wrap(nil))
}

func TestErrorsThatWereGivenNoKind(t *testing.T) {
	require.Equal(t, errs.Internal, errs.KindOf(io.EOF))
	require.Equal(t, errs.TimedOut, errs.KindOf(fmt.Errorf("a scan: %w", context.DeadlineExceeded)))
	require.Equal(t, errs.Canceled, errs.KindOf(context.Canceled))
	require.False(t, errs.KindOf(nil).IsCallers())
}

func TestRetryAfter(t *testing.T) {
	throttled := &errs.Error{Kind: errs.Throttled, Cause: io.EOF, RetryAfter: time.Minute}
	require.Equal(t, time.Minute, errs.RetryAfter(fmt.Errorf("sending: %w", throttled)))
	require.Zero(t, errs.RetryAfter(io.EOF))
}
