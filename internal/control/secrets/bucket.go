package secrets

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// bucketTimeout keeps an outage from holding up a start. It is under the 5 s for which PostgreSQL lets a transaction idle.
const bucketTimeout = 4 * time.Second

// ErrBucket is a failure to get the bucket's key, after which it is worth asking again.
var ErrBucket = errs.TryAgain.Errorf("the bucket's key is not available")

// Bucket keeps the key that the nodes of a scaled lake share when they are given none.
type Bucket interface {
	ReadControl(ctx context.Context, name string) ([]byte, error)
	CreateControl(ctx context.Context, name string, content []byte) error
}

// LoadShared returns the bucket's key, or none if it has none.
func LoadShared(ctx context.Context, bucket Bucket) (Keys, error) {
	ctx, cancel := context.WithTimeout(ctx, bucketTimeout)
	defer cancel()
	text, err := bucket.ReadControl(ctx, FileName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	key, err := ParseKey(string(text))
	if err != nil {
		return nil, fmt.Errorf("its %s: %w", FileName, err)
	}
	return Keys{key}, nil
}

// GenerateShared gives the bucket a key unless it has one, and returns the one that it then has. Nodes must take turns.
func GenerateShared(ctx context.Context, bucket Bucket) (Keys, error) {
	ctx, cancel := context.WithTimeout(ctx, bucketTimeout)
	defer cancel()
	keys, err := LoadShared(ctx, bucket)
	if err != nil || len(keys) > 0 {
		return keys, err
	}
	if err := bucket.CreateControl(ctx, FileName, []byte(randomText()+"\n")); err != nil {
		return nil, err
	}
	return LoadShared(ctx, bucket)
}
