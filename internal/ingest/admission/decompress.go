package admission

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/printable"
)

// An opener fills a claim's body from compressed bytes, for which the claim has paid.
type opener func(c *Claim, compressed []byte, limit int64) error

// openers has the encodings of the Collector's servers.
var openers = map[string]opener{
	"gzip": openGzip, "zlib": openZlib, "deflate": openZlib, "zstd": openZstd,
	"snappy": openSnappy, "x-snappy-framed": openSnappyFrames, "lz4": openLZ4,
}

// What a streaming decoder holds besides its output.
const (
	flateState  = 64 << 10
	snappyState = 192 << 10
	lz4State    = 16 << 20 // two blocks, of the largest size that the format has
)

// Encodings lists what Decompress takes.
func Encodings() []string { return slices.Sorted(maps.Keys(openers)) }

// Decompress replaces the body with what it stands for, of up to limit bytes. The body has wholly arrived,
// so a slow sender never holds a decoder.
func (c *Claim) Decompress(encoding string, limit int64) error {
	open := openers[encoding]
	if open == nil {
		return errs.BadInput.Errorf("the encoding \"%s\" is not supported", printable.Excerpt(encoding, 32))
	}
	compressed := c.body
	defer recycle(compressed)
	c.body = nil
	err := open(c, compressed, limit)
	if _, refused := errors.AsType[*errs.Error](err); err == nil || refused {
		return err
	}
	return errs.BadInput.Errorf("the body is not valid %s: %w", encoding, err)
}

var (
	gzipReaders   = sync.Pool{New: func() any { return new(gzip.Reader) }}
	snappyReaders = sync.Pool{New: func() any { return s2.NewReader(nil, s2.ReaderMaxBlockSize(64<<10)) }}
	// zstdDecoders decode a whole body at once, which needs no window besides the output.
	zstdDecoders = sync.Pool{New: func() any {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)) // the options are valid
		return decoder
	}}
)

func openGzip(c *Claim, compressed []byte, limit int64) error {
	source := bytes.NewReader(compressed)
	defer source.Reset(nil) // the pooled reader keeps it
	reader := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(reader)
	if err := reader.Reset(source); err != nil {
		return err
	}
	promised := binary.LittleEndian.Uint32(compressed[len(compressed)-4:]) // the header alone is longer
	return c.read(reader, int64(promised), limit, int64(len(compressed))+flateState)
}

func openZlib(c *Claim, compressed []byte, limit int64) error {
	reader, err := zlib.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return err
	}
	return c.read(reader, -1, limit, int64(len(compressed))+flateState)
}

func openLZ4(c *Claim, compressed []byte, limit int64) error {
	return c.read(lz4.NewReader(bytes.NewReader(compressed)), -1, limit, int64(len(compressed))+lz4State)
}

func openSnappyFrames(c *Claim, compressed []byte, limit int64) error {
	reader := snappyReaders.Get().(*s2.Reader)
	defer snappyReaders.Put(reader)
	defer reader.Reset(nil)
	reader.Reset(bytes.NewReader(compressed))
	return c.read(reader, -1, limit, int64(len(compressed))+snappyState)
}

// openSnappy takes both of the formats that senders call snappy.
func openSnappy(c *Claim, compressed []byte, limit int64) error {
	if bytes.HasPrefix(compressed, []byte("\xff\x06\x00\x00sNaPpY")) {
		return openSnappyFrames(c, compressed, limit)
	}
	size, err := s2.DecodedLen(compressed)
	if err != nil {
		return err
	}
	if int64(size) > limit {
		return c.pastLimit(limit)
	}
	if err := c.Reserve(int64(len(compressed) + 2*size)); err != nil {
		return err
	}
	c.body = withRoom(nil, size)[:size]
	_, err = s2.Decode(c.body, compressed)
	return err
}

// openZstd starts again with twice the room when a body that does not give its size proves larger.
func openZstd(c *Claim, compressed []byte, limit int64) error {
	const usualRatio, block = 8, 128 << 10
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	defer zstdDecoders.Put(decoder)
	room := max(usualRatio*int64(len(compressed)), block)
	var header zstd.Header
	if header.Decode(compressed) == nil && header.HasFCS {
		if header.FrameContentSize > uint64(limit) {
			return c.pastLimit(limit)
		}
		room = max(int64(header.FrameContentSize), firstRead)
	}
	// With a block to spare, running out shows in the output's length. The decoder has no one error for it.
	// It may also have copied the output by then.
	const spare, copies = block + 64, 3
	// A guess that is past the budget must not refuse a body that fits.
	affordable := max((c.limiter.maxBytes-int64(len(compressed)))/copies-spare, 0)
	for ; ; room *= 2 {
		room = min(room, limit, affordable)
		size := int(room) + spare
		if err := c.Reserve(int64(len(compressed) + copies*size)); err != nil {
			return err
		}
		recycle(c.body)
		c.body = withRoom(nil, size)
		opened, err := decoder.DecodeAll(compressed, c.body[:0:size])
		switch {
		case int64(len(opened)) <= room && !errors.Is(err, zstd.ErrDecoderSizeExceeded):
			c.body = append(c.body, opened...) // in place, unless the decoder moved it
			return err
		case room == limit:
			return c.pastLimit(limit)
		case room == affordable:
			return c.limiter.pastBudget()
		}
	}
}
