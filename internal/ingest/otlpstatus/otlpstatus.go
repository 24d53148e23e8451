// Package otlpstatus tells a sender of OTLP why its request failed, and whether to send it again.
package otlpstatus

import (
	"time"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tarnhq/tarn/internal/base/errs"
)

type reply struct {
	code codes.Code
	// retry says that the same request may succeed later.
	retry bool
}

// replies is the one place where OTLP gives a kind of error its status. The receiver derives HTTP's from
// gRPC's, as the comments show. A sender drops data on a final status, so whatever is not its fault is retried.
var replies = map[errs.Kind]reply{
	errs.BadInput:        {codes.InvalidArgument, false},  // 400
	errs.NotFound:        {codes.InvalidArgument, false},  // 400
	errs.Conflict:        {codes.InvalidArgument, false},  // 400
	errs.TooLarge:        {codes.InvalidArgument, false},  // 400
	errs.Unauthenticated: {codes.Unauthenticated, false},  // 401
	errs.Forbidden:       {codes.PermissionDenied, false}, // 403
	errs.Throttled:       {codes.ResourceExhausted, true}, // 429
	errs.TryAgain:        {codes.Unavailable, true},       // 503
	errs.Internal:        {codes.Unavailable, true},       // 503
	errs.Damaged:         {codes.Unavailable, true},       // 503
	errs.TimedOut:        {codes.Unavailable, true},       // 503
	errs.Canceled:        {codes.Unavailable, true},       // 503
}

// Error turns an error into a gRPC status, with the same message. It returns nil for nil.
func Error(err error) error {
	if err == nil {
		return nil
	}
	code := replies[errs.KindOf(err)].code
	plain := status.New(code, err.Error())
	delay := errs.RetryAfter(err)
	if delay <= 0 && code != codes.ResourceExhausted { // that code is retried only if it has a delay
		return plain.Err()
	}
	// The receiver rounds down to whole seconds for HTTP.
	delay = max(delay+time.Second-1, time.Second).Truncate(time.Second)
	delayed, failure := plain.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(delay)})
	if failure != nil {
		return plain.Err()
	}
	return delayed.Err()
}

// ConsumerError is Error for a processor or an exporter. It also marks a final status as permanent,
// for the receivers that retry by themselves and know nothing of gRPC.
func ConsumerError(err error) error {
	if err == nil || replies[errs.KindOf(err)].retry {
		return Error(err)
	}
	return consumererror.NewPermanent(Error(err))
}
