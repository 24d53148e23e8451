// Package otlpstatus tells a sender why its request failed, and whether to send it again.
package otlpstatus

import (
	"errors"
	"net/http"
	"strings"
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
	http int
	// retry says that the same request may succeed later.
	retry bool
}

// replies is the one place where OTLP gives a kind of error its status.
// A sender drops data on a final status, so whatever is not its fault is retried.
var replies = map[errs.Kind]reply{
	errs.BadInput:        {codes.InvalidArgument, http.StatusBadRequest, false},
	errs.NotFound:        {codes.InvalidArgument, http.StatusBadRequest, false},
	errs.Conflict:        {codes.InvalidArgument, http.StatusBadRequest, false},
	errs.TooLarge:        {codes.InvalidArgument, http.StatusRequestEntityTooLarge, false},
	errs.Unauthenticated: {codes.Unauthenticated, http.StatusUnauthorized, false},
	errs.Forbidden:       {codes.PermissionDenied, http.StatusForbidden, false},
	errs.Throttled:       {codes.ResourceExhausted, http.StatusTooManyRequests, true},
	errs.TryAgain:        {codes.Unavailable, http.StatusServiceUnavailable, true},
	errs.Internal:        {codes.Unavailable, http.StatusServiceUnavailable, true},
	errs.Damaged:         {codes.Unavailable, http.StatusServiceUnavailable, true},
	errs.TimedOut:        {codes.Unavailable, http.StatusServiceUnavailable, true},
	errs.Canceled:        {codes.Unavailable, http.StatusServiceUnavailable, true},
}

// statusError has a gRPC status, and keeps the kind of its cause.
type statusError struct {
	cause  error
	status *status.Status
}

func (e statusError) Error() string              { return e.cause.Error() }
func (e statusError) Unwrap() error              { return e.cause }
func (e statusError) GRPCStatus() *status.Status { return e.status }

// withStatus is an error that another component, or Error, has given a status.
type withStatus interface {
	error
	GRPCStatus() *status.Status
}

// Error gives an error a gRPC status with the same message, unless it has one. It returns nil for nil.
func Error(err error) error {
	if err == nil {
		return nil
	}
	if given, found := errors.AsType[withStatus](err); found {
		return given
	}
	r := replyTo(err)
	plain := status.New(r.code, strings.ToValidUTF8(err.Error(), "?"))
	if !r.retry {
		return statusError{err, plain}
	}
	delayed, failure := plain.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(Delay(err))})
	if failure != nil {
		return statusError{err, plain}
	}
	return statusError{err, delayed}
}

// ConsumerError is Error for a processor or an exporter. It also marks a final status as permanent,
// for the receivers that retry by themselves and know nothing of gRPC.
func ConsumerError(err error) error {
	if err == nil || replyTo(err).retry {
		return Error(err)
	}
	return consumererror.NewPermanent(Error(err))
}

// HTTP is the status of an error over HTTP.
func HTTP(err error) int {
	given, found := errors.AsType[withStatus](err)
	if _, isOwn := errors.AsType[statusError](err); isOwn || !found {
		return replyTo(err).http
	}
	switch given.GRPCStatus().Code() { // of another exporter, say
	case codes.Canceled, codes.DeadlineExceeded, codes.Aborted, codes.OutOfRange, codes.Unavailable, codes.DataLoss:
		return http.StatusServiceUnavailable
	case codes.ResourceExhausted:
		return http.StatusTooManyRequests
	case codes.InvalidArgument:
		return http.StatusBadRequest
	case codes.Unauthenticated:
		return http.StatusUnauthorized
	case codes.PermissionDenied:
		return http.StatusForbidden
	case codes.Unimplemented:
		return http.StatusNotFound
	default:
		return http.StatusInternalServerError
	}
}

// Delay is how long to wait before a retry, in whole seconds, since HTTP can say no less.
func Delay(err error) time.Duration {
	delay := errs.RetryAfter(err)
	if given, found := errors.AsType[withStatus](err); found {
		for _, detail := range given.GRPCStatus().Details() {
			if info, isDelay := detail.(*errdetails.RetryInfo); isDelay {
				delay = info.GetRetryDelay().AsDuration()
			}
		}
	}
	return max(delay+time.Second-1, time.Second).Truncate(time.Second)
}

func replyTo(err error) reply {
	if _, hasKind := errors.AsType[*errs.Error](err); !hasKind && consumererror.IsPermanent(err) {
		return reply{codes.Internal, http.StatusInternalServerError, false}
	}
	return replies[errs.KindOf(err)]
}
