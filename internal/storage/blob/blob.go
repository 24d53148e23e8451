// Package blob stores the lake's immutable objects under keys separated by slashes.
package blob

import (
	"context"
	"io"
	"iter"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// Store holds immutable objects.
type Store interface {
	// Root is the catalog's data_path: an object's location is Root followed by its key.
	Root() string
	// Create begins an object, which nobody sees until it is published.
	Create(ctx context.Context, key string) (Upload, error)
	Open(ctx context.Context, key string) (Object, error)
	// Delete succeeds if the object is already gone.
	Delete(ctx context.Context, key string) error
	// List yields every object, in no particular order.
	List(ctx context.Context) iter.Seq2[Info, error]
}

// Remote is a Store on another machine, where each request costs time and money.
type Remote interface {
	Store
	// CopyRange writes as much of a range as the object has, in one request, and returns the whole object's size.
	CopyRange(ctx context.Context, to io.Writer, key string, offset, length int64) (size int64, err error)
	// SetAside keeps an object where List does not see it, and returns its location.
	SetAside(ctx context.Context, key string) (string, error)
	// AbortAbandoned frees the parts of uploads that began before a time and never ended.
	AbortAbandoned(ctx context.Context, before time.Time) error
	Close()
}

// ErrUnavailable is a failure of a Remote, or of the way to it. It says nothing about the object.
var ErrUnavailable = errs.TryAgain.Errorf("the object store is unavailable")

// Upload is an object being written.
type Upload interface {
	io.Writer
	// Publish makes the object durable and visible.
	Publish() error
	// Abort discards the object unless it was published.
	Abort()
}

// Object is an object open for reading.
type Object interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Info describes a stored object.
type Info struct {
	Key      string
	Size     int64
	Modified time.Time
}
