package blob

import (
	"bytes"
	"context"
	"net/http"

	"github.com/minio/minio-go/v7"
)

// ReadControl reads a small object that List does not see.
func (s *S3) ReadControl(ctx context.Context, name string) ([]byte, error) {
	return Get(ctx, s, controlPrefix+name)
}

// CreateControl stores such an object, and succeeds without a change if there is one.
// A server that lacks conditional writes replaces it, so callers also take turns, and look first.
func (s *S3) CreateControl(ctx context.Context, name string, content []byte) error {
	key := controlPrefix + name
	isConditional := true
	return s.try(ctx, "writing", key, func() error {
		options := minio.PutObjectOptions{DisableContentSha256: true}
		if isConditional {
			options.SetMatchETagExcept("*")
		}
		_, err := s.client.PutObject(ctx, s.bucket, s.prefix+key, bytes.NewReader(content), int64(len(content)), md5Of(content), "", options)
		switch minio.ToErrorResponse(err).StatusCode {
		case http.StatusPreconditionFailed:
			return nil
		case http.StatusNotImplemented:
			isConditional = false
		}
		return err
	})
}
