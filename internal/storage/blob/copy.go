package blob

import (
	"bytes"
	"context"
	"io"

	"github.com/cespare/xxhash/v2"
)

// Put stores a small object, in place of any that has its key.
func Put(ctx context.Context, store Store, key string, content []byte) error {
	return Fill(ctx, store, key, func(to io.Writer) error {
		_, err := to.Write(content)
		return err
	})
}

// Fill stores what write writes, unless it fails.
func Fill(ctx context.Context, store Store, key string, write func(io.Writer) error) error {
	upload, err := store.Create(ctx, key)
	if err != nil {
		return err
	}
	defer upload.Abort()
	if err := write(upload); err != nil {
		return err
	}
	return upload.Publish()
}

// Get reads a small object.
func Get(ctx context.Context, store Store, key string) ([]byte, error) {
	var content bytes.Buffer
	_, _, err := Copy(ctx, &content, store, key)
	return content.Bytes(), err
}

// ReadRange is io.ReaderAt's ReadAt, in one request.
func ReadRange(ctx context.Context, remote Remote, key string, p []byte, offset int64) (int, error) {
	into := bytes.NewBuffer(p[:0:len(p)])
	_, err := remote.CopyRange(ctx, into, key, offset, int64(len(p)))
	if err == nil && into.Len() < len(p) {
		err = io.EOF
	}
	return into.Len(), err
}

// Transfer copies an object to a store, and returns its size and its XXH64.
func Transfer(ctx context.Context, from Store, fromKey string, to Store, toKey string) (size int64, checksum uint64, err error) {
	err = Fill(ctx, to, toKey, func(out io.Writer) (err error) {
		size, checksum, err = Copy(ctx, out, from, fromKey)
		return err
	})
	return size, checksum, err
}

// Copy writes out an object, and returns its size and its XXH64.
func Copy(ctx context.Context, to io.Writer, store Store, key string) (size int64, checksum uint64, err error) {
	object, err := store.Open(ctx, key)
	if err != nil {
		return 0, 0, err
	}
	defer object.Close()
	if err := ctx.Err(); err != nil {
		return 0, 0, err
	}
	digest := xxhash.New()
	if remote, isRemote := object.(*s3Object); isRemote {
		size, err = remote.WriteTo(io.MultiWriter(to, digest))
	} else {
		size, err = io.CopyBuffer(io.MultiWriter(to, digest), io.NewSectionReader(object, 0, object.Size()), make([]byte, min(object.Size()+1, 1<<20)))
	}
	return size, digest.Sum64(), err
}
