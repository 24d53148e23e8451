// Package retryable makes the errors that tell a sender of OTLP when to try again.
package retryable

import (
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
)

// Status rounds the delay up to whole seconds, since the receiver rounds it down for HTTP.
func Status(code codes.Code, cause error, delay time.Duration) error {
	reply, err := status.New(code, cause.Error()).WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New((delay + time.Second - 1).Truncate(time.Second))})
	if err != nil {
		return cause
	}
	return reply.Err()
}
