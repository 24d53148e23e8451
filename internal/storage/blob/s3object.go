package blob

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
)

// Parquet is read a few kilobytes at a time, and each request has its price. So a read fetches at
// least minReadAhead, and twice as much as the last one while they follow each other.
const (
	minReadAhead = 32 << 10
	maxReadAhead = 4 << 20
	keptRanges   = 8
)

// s3Object reads an object through the few ranges that it fetched last. It is safe for concurrent use.
type s3Object struct {
	ctx   context.Context
	store *S3
	key   string
	size  int64
	head  []byte

	// mu guards recent. It is held during a fetch, so that two readers do not fetch one range.
	mu sync.Mutex
	// recent has the ranges last fetched, the newest last.
	recent []fetched
}

type fetched struct {
	offset  int64
	content []byte
}

func (f fetched) end() int64            { return f.offset + int64(len(f.content)) }
func (f fetched) has(offset int64) bool { return f.offset <= offset && offset < f.end() }

func (o *s3Object) Size() int64  { return o.size }
func (o *s3Object) Close() error { return nil }

func (o *s3Object) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("the offset is negative")
	}
	for at := offset; n < len(p); at = offset + int64(n) {
		if at >= o.size {
			return n, io.EOF
		}
		found, err := o.rangeAt(at, int64(len(p)-n))
		if err != nil {
			return n, err
		}
		n += copy(p[n:], found.content[at-found.offset:])
	}
	return n, nil
}

func (o *s3Object) rangeAt(offset, wanted int64) (fetched, error) {
	head := fetched{0, o.head}
	if head.has(offset) {
		return head, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	at := slices.IndexFunc(o.recent, func(f fetched) bool { return f.has(offset) })
	if at >= 0 {
		found := o.recent[at]
		o.recent = append(slices.Delete(o.recent, at, at+1), found)
		return found, nil
	}
	length := max(wanted, minReadAhead)
	last := len(o.recent) - 1
	if last >= 0 && o.recent[last].end() == offset {
		length = max(length, min(2*int64(len(o.recent[last].content)), maxReadAhead))
	}
	// A footer is read from its end.
	end := min(offset+length, o.size)
	next := fetched{offset: max(0, min(offset, end-minReadAhead))}
	next.content = make([]byte, end-next.offset)
	if _, err := ReadRange(o.ctx, o.store, o.key, next.content, next.offset); err != nil {
		return next, err
	}
	o.recent = append(o.recent[max(0, len(o.recent)-keptRanges+1):], next)
	return next, nil
}

// WriteTo takes one request at most.
func (o *s3Object) WriteTo(to io.Writer) (int64, error) {
	out := &recordingWriter{to: to}
	_, err := out.Write(o.head)
	if err == nil && out.written < o.size {
		_, err = o.store.CopyRange(o.ctx, out, o.key, out.written, o.size-out.written)
	}
	return out.written, err
}
