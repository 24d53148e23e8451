package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/minio/minio-go/v7"
)

// headBytes come with the request that opens an object, so that a small one needs no other.
const headBytes = 64 << 10

// Open implements Store. It does not use HEAD, whose 404 is the same for a missing bucket.
func (s *S3) Open(ctx context.Context, key string) (Object, error) {
	o := &s3Object{ctx: ctx, store: s, key: key}
	err := s.try(ctx, "reading", key, func() error {
		body, size, err := s.get(ctx, key, 0, headBytes)
		if err != nil {
			return err
		}
		defer body.Close()
		o.size = size
		o.head = make([]byte, min(size, headBytes))
		_, err = io.ReadFull(body, o.head)
		return err
	})
	if err != nil {
		return nil, err
	}
	return o, nil
}

// CopyRange implements Remote. After a failure it goes on from the last byte.
func (s *S3) CopyRange(ctx context.Context, to io.Writer, key string, offset, length int64) (size int64, err error) {
	out := &recordingWriter{to: to}
	for finished := false; !finished && err == nil; {
		err = s.try(ctx, "reading", key, func() error {
			from := offset + out.written
			body, whole, err := s.get(ctx, key, from, length-out.written)
			if err != nil {
				return err
			}
			defer body.Close()
			copied, err := io.CopyN(out, body, max(0, min(offset+length, whole)-from))
			size = whole
			finished = err == nil || out.err != nil
			if finished || copied > 0 {
				return nil // if it made progress, the count of attempts starts again
			}
			return err
		})
	}
	return size, errors.Join(err, out.err)
}

// recordingWriter tells the writer's failure from the reader's.
type recordingWriter struct {
	to      io.Writer
	written int64
	err     error
}

func (w *recordingWriter) Write(p []byte) (n int, err error) {
	n, w.err = w.to.Write(p)
	w.written += int64(n)
	return n, w.err
}

// get requests a range, which may reach past the object's end, and learns the object's size.
func (s *S3) get(ctx context.Context, key string, offset, length int64) (body io.ReadCloser, size int64, err error) {
	var options minio.GetObjectOptions
	if err := options.SetRange(offset, offset+max(length, 1)-1); err != nil {
		return nil, 0, err
	}
	body, info, header, err := s.client.GetObject(ctx, s.bucket, s.prefix+key, options)
	switch {
	case codeOf(err) == minio.NoSuchKey:
		return nil, 0, s.confirmMissing(ctx, key)
	case minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable:
		info, err = s.client.StatObject(ctx, s.bucket, s.prefix+key, minio.StatObjectOptions{})
		if err == nil && info.Size > offset {
			err = errors.New("the server refused a range that the object has")
		}
		return http.NoBody, info.Size, err
	case err != nil:
		return nil, 0, err
	case header.Get("Content-Range") == "" && offset == 0 && info.Size >= 0:
		return body, info.Size, nil
	}
	var first, last int64
	_, err = fmt.Sscanf(header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &size)
	if err != nil || first != offset {
		return nil, 0, errors.Join(errors.New("the server did not send the range that it was asked for"), body.Close())
	}
	return body, size, nil
}

// confirmMissing asks a second way, since a server that is starting or stopping may deny an object that it has.
func (s *S3) confirmMissing(ctx context.Context, key string) error {
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: s.prefix + key, Recursive: true}) {
		if object.Err != nil {
			return object.Err
		}
		if object.Key == s.prefix+key {
			return errors.New("the server lists the object, but does not serve it")
		}
	}
	return errNoObject
}
