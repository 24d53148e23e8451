package otlpstatus

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tarnhq/tarn/internal/base/errs"
)

func TestEachKindHasARow(t *testing.T) {
	require.Len(t, replies, len(errs.Kinds()))
	for _, kind := range errs.Kinds() {
		require.Contains(t, replies, kind)
		require.Error(t, Error(kind.Errorf("why")), kind)
		final := kind.IsCallers() && kind != errs.Throttled
		require.Equal(t, final, consumererror.IsPermanent(ConsumerError(kind.Errorf("why"))), kind)
	}
}

func TestReplies(t *testing.T) {
	check := func(err error, code codes.Code, delays ...time.Duration) {
		t.Helper()
		got := status.Convert(Error(err))
		require.Equal(t, code, got.Code())
		require.Equal(t, code, status.Code(ConsumerError(err)))
		require.Equal(t, err.Error(), got.Message())
		var told []time.Duration
		for _, detail := range got.Details() {
			told = append(told, detail.(*errdetails.RetryInfo).GetRetryDelay().AsDuration())
		}
		require.Equal(t, delays, told)
	}
	cause := errors.New("why")
	check(errs.TooLarge.Wrap(cause), codes.InvalidArgument)
	check(errs.Unauthenticated.Wrap(cause), codes.Unauthenticated)
	check(errs.Throttled.Wrap(cause), codes.ResourceExhausted, time.Second)
	check(&errs.Error{Kind: errs.Throttled, Cause: cause, RetryAfter: 1001 * time.Millisecond}, codes.ResourceExhausted, 2*time.Second)
	check(&errs.Error{Kind: errs.TryAgain, Cause: cause, RetryAfter: 5 * time.Second}, codes.Unavailable, 5*time.Second)
	check(cause, codes.Unavailable, time.Second)
	check(context.Canceled, codes.Unavailable, time.Second)
	require.NoError(t, Error(nil))
	require.NoError(t, ConsumerError(nil))
}

func TestStatusesOverHTTP(t *testing.T) {
	cause := errors.New("why")
	for want, err := range map[int]error{
		413: ConsumerError(errs.TooLarge.Wrap(cause)),
		429: status.Error(codes.ResourceExhausted, "of another exporter"),
		503: cause,
		500: consumererror.NewPermanent(cause),
		400: consumererror.NewPermanent(status.Error(codes.InvalidArgument, "of another exporter")),
	} {
		require.Equal(t, want, HTTP(err), err)
		require.Equal(t, want, HTTP(errors.Join(Error(err))), "through a pipeline that fans out")
	}
}
