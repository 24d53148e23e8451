package blob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/minio/minio-go/v7"

	"github.com/tarnhq/tarn/internal/base/meter"
)

const (
	maxAttempts = 4
	firstPause  = 50 * time.Millisecond
	// quarantinePrefix holds what was set aside. No tenant's name starts with an underscore.
	quarantinePrefix = "_quarantine/"
	// controlPrefix holds what is not telemetry, and so must not be swept, copied or counted with it.
	controlPrefix = "_control/"
)

// S3 is a Store in a bucket. Each of its errors is fs.ErrNotExist, ErrUnavailable or the context's.
type S3 struct {
	client         *minio.Core
	transport      *transport
	bucket, prefix string
	timeout        time.Duration
}

// OpenS3 makes no request, so a node can start during an outage. The registry may be nil.
func OpenS3(settings S3Settings, registry *meter.Registry) (*S3, error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	endpoint, err := settings.endpoint()
	if err != nil {
		return nil, err
	}
	s := &S3{bucket: settings.Bucket, prefix: settings.prefix(), timeout: settings.timeout()}
	secure := endpoint.Scheme == "https"
	if s.transport, err = newTransport(secure, s.timeout, registry); err != nil {
		return nil, err
	}
	options := &minio.Options{
		Creds: settings.credentials(), Secure: secure, Transport: s.transport, Region: cmp.Or(settings.Region, os.Getenv("AWS_REGION")),
		MaxRetries: 1, // the library's retries know no time limit, and leave out a body that breaks off
	}
	if settings.PathStyle != nil {
		options.BucketLookup = minio.BucketLookupDNS
		if *settings.PathStyle {
			options.BucketLookup = minio.BucketLookupPath
		}
	}
	s.client, err = minio.NewCore(endpoint.Host, options)
	return s, err
}

// Close drops the idle connections.
func (s *S3) Close() { s.transport.CloseIdleConnections() }

// Root implements Store.
func (s *S3) Root() string { return "s3://" + s.bucket + "/" + s.prefix }

// try repeats a request while its failure may pass. One that hangs is made twice.
func (s *S3) try(ctx context.Context, doing, key string, request func() error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = firstPause
	pauses.Multiplier = 2
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := request()
		if err != nil && isFinal(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(maxAttempts), backoff.WithMaxElapsedTime(max(s.timeout*3/2, time.Second)))
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, errNoObject):
		return &fs.PathError{Op: doing, Path: s.Root() + key, Err: fs.ErrNotExist}
	}
	// The cause is text alone: a network's EOF or ENOENT must not pass for the object's.
	return fmt.Errorf("%w: %s %s%s: %s", ErrUnavailable, doing, s.Root(), key, describe(err))
}

var errNoObject = errors.New("no such object")

// isFinal reports that the same request would get the same answer.
func isFinal(err error) bool {
	reply, _ := errors.AsType[minio.ErrorResponse](err)
	status := reply.StatusCode
	switch {
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, reply.Code == "RequestTimeout", reply.Code == "BadDigest":
		return false
	default:
		return errors.Is(err, errNoObject) || status >= http.StatusMultipleChoices && status < http.StatusInternalServerError
	}
}

// codeOf is the error that S3 itself named. The library makes one up for any 404, such as a proxy's.
func codeOf(err error) string {
	if reply, _ := errors.AsType[minio.ErrorResponse](err); reply.XMLName.Local != "" {
		return reply.Code
	}
	return ""
}

func describe(err error) string {
	reply, replied := errors.AsType[minio.ErrorResponse](err)
	switch {
	case codeOf(err) != "":
		return reply.Code + ": " + reply.Error()
	case replied && reply.StatusCode != 0: // its body may echo the request's headers
		return fmt.Sprintf("the server replied %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	default:
		return err.Error()
	}
}

// Delete implements Store.
func (s *S3) Delete(ctx context.Context, key string) error {
	return s.try(ctx, "deleting", key, func() error {
		err := s.client.RemoveObject(ctx, s.bucket, s.prefix+key, minio.RemoveObjectOptions{})
		if codeOf(err) == minio.NoSuchKey {
			return nil
		}
		return err
	})
}

// SetAside moves an object to where List does not see it, and returns its location. It
// stays in the bucket, because a node's disk may be lost at any time.
func (s *S3) SetAside(ctx context.Context, key string) (string, error) {
	_, _, err := Transfer(ctx, s, key, s, quarantinePrefix+key)
	if err == nil {
		err = s.Delete(ctx, key)
	}
	return s.Root() + quarantinePrefix + key, err
}

// List implements Store. After a failure it goes on from the last key.
func (s *S3) List(ctx context.Context) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		options := minio.ListObjectsOptions{Prefix: s.prefix, Recursive: true, FetchOwner: new(false)}
		for finished := false; !finished; {
			err := s.try(ctx, "listing", "", func() error {
				began := options.StartAfter
				for object := range s.client.ListObjectsIter(ctx, s.bucket, options) {
					if object.Err != nil && options.StartAfter != began {
						return nil // it made progress, so the count of attempts starts again
					}
					if object.Err != nil {
						return object.Err
					}
					options.StartAfter = object.Key
					key := strings.TrimPrefix(object.Key, s.prefix)
					if isObject(key) && !yield(Info{key, object.Size, object.LastModified}, nil) {
						finished = true
						return nil
					}
				}
				finished = true
				return ctx.Err() // the library ends a cancelled listing as if it were whole
			})
			if err != nil {
				yield(Info{}, err)
				return
			}
		}
	}
}

// isObject leaves out the quarantine, the control objects, and the empty objects by which consoles show folders.
func isObject(key string) bool {
	return key != "" && !strings.HasSuffix(key, "/") && !strings.HasPrefix(key, quarantinePrefix) && !strings.HasPrefix(key, controlPrefix)
}
