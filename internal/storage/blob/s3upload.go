package blob

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
)

const (
	// partBytes is what an upload holds in memory. S3 takes 10,000 parts, of at least 5 MiB.
	partBytes = 8 << 20
	// CleanupTimeout is how long to spend on removing what a failure left, while its caller waits to hear of it.
	CleanupTimeout = time.Second
)

// Create implements Store.
func (s *S3) Create(ctx context.Context, key string) (Upload, error) {
	return &s3Upload{ctx: ctx, store: s, key: key}, nil
}

// s3Upload is one PUT, unless it outgrows a part.
type s3Upload struct {
	ctx   context.Context
	store *S3
	key   string

	pending     []byte
	multipartID string
	parts       []minio.CompletePart
	// failure is kept, so that an object with a part missing is never published.
	failure error
}

func (u *s3Upload) Write(p []byte) (n int, err error) {
	for u.failure == nil && n < len(p) {
		if len(u.pending) == partBytes {
			u.failure = u.sendPart()
			continue
		}
		taken := min(len(p)-n, partBytes-len(u.pending))
		u.pending = append(u.pending, p[n:n+taken]...)
		n += taken
	}
	return n, u.failure
}

func (u *s3Upload) try(request func(client *minio.Core, bucket, object string) error) error {
	s := u.store
	return s.try(u.ctx, "writing", u.key, func() error { return request(s.client, s.bucket, s.prefix+u.key) })
}

// md5Of lets the server refuse what was changed on the way. Every S3 server checks this one.
func md5Of(content []byte) string {
	sum := md5.Sum(content)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (u *s3Upload) sendPart() error {
	options := minio.PutObjectPartOptions{Md5Base64: md5Of(u.pending), DisableContentSha256: true}
	return u.try(func(client *minio.Core, bucket, object string) (err error) {
		if u.multipartID == "" {
			if u.multipartID, err = client.NewMultipartUpload(u.ctx, bucket, object, minio.PutObjectOptions{}); err != nil {
				return err
			}
		}
		number := len(u.parts) + 1
		part, err := client.PutObjectPart(u.ctx, bucket, object, u.multipartID, number, bytes.NewReader(u.pending), int64(len(u.pending)), options)
		if err == nil {
			u.parts = append(u.parts, minio.CompletePart{PartNumber: number, ETag: part.ETag})
			// A request that timed out may still be reading the old buffer.
			u.pending = make([]byte, 0, partBytes)
		}
		return err
	})
}

func (u *s3Upload) Publish() error {
	if u.failure != nil {
		return u.failure
	}
	if u.multipartID == "" {
		sum := md5Of(u.pending)
		return u.try(func(client *minio.Core, bucket, object string) error {
			options := minio.PutObjectOptions{DisableContentSha256: true}
			_, err := client.PutObject(u.ctx, bucket, object, bytes.NewReader(u.pending), int64(len(u.pending)), sum, "", options)
			return err
		})
	}
	u.failure = u.sendPart()
	if u.failure != nil {
		return u.failure
	}
	return u.try(func(client *minio.Core, bucket, object string) error {
		_, err := client.CompleteMultipartUpload(u.ctx, bucket, object, u.multipartID, u.parts, minio.PutObjectOptions{})
		if err == nil {
			u.multipartID = ""
		}
		return err
	})
}

func (u *s3Upload) Abort() {
	if u.multipartID == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), CleanupTimeout)
	defer cancel()
	_ = u.store.abort(ctx, u.key, u.multipartID) // AbortAbandoned finds what is left
	u.multipartID = ""
}

func (s *S3) abort(ctx context.Context, key, multipartID string) error {
	return s.try(ctx, "abandoning", key, func() error {
		err := s.client.AbortMultipartUpload(ctx, s.bucket, s.prefix+key, multipartID)
		if minio.ToErrorResponse(err).Code == minio.NoSuchUpload {
			return nil
		}
		return err
	})
}

// AbortAbandoned implements Remote.
func (s *S3) AbortAbandoned(ctx context.Context, before time.Time) error {
	for page := (minio.ListMultipartUploadsResult{IsTruncated: true}); page.IsTruncated; {
		afterKey, afterID := page.NextKeyMarker, page.NextUploadIDMarker
		err := s.try(ctx, "listing the uploads to", "", func() (err error) {
			page, err = s.client.ListMultipartUploads(ctx, s.bucket, s.prefix, afterKey, afterID, "", 1000)
			return err
		})
		if err != nil {
			return err
		}
		for _, upload := range page.Uploads {
			key, ours := strings.CutPrefix(upload.Key, s.prefix)
			if !ours {
				continue
			}
			at, err := s.began(ctx, key, upload)
			if err == nil && !at.IsZero() && at.Before(before) {
				err = s.abort(ctx, key, upload.UploadID)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// began falls back on an upload's first part, since some servers do not say when it began. It is zero if unknown.
func (s *S3) began(ctx context.Context, key string, upload minio.ObjectMultipartInfo) (at time.Time, err error) {
	if !upload.Initiated.IsZero() {
		return upload.Initiated, nil
	}
	err = s.try(ctx, "listing the parts of", key, func() error {
		listed, err := s.client.ListObjectParts(ctx, s.bucket, upload.Key, upload.UploadID, 0, 1)
		if len(listed.ObjectParts) > 0 {
			at = listed.ObjectParts[0].LastModified
		}
		if codeOf(err) == minio.NoSuchUpload {
			return nil
		}
		return err
	})
	return at, err
}
