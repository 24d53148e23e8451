package otlpfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

const frameHeaderBytes = 4

// readFrames reads the file exporter's framing: a big-endian length, then protobuf or JSON, which
// may be compressed on its own.
func (r *reader) readFrames(in *bufio.Reader) error {
	decoder, err := newZstdDecoder(nil)
	if err != nil {
		return &Error{Err: err}
	}
	defer decoder.Close()

	for at := (Position{Frame: 1}); ; at.Frame++ {
		frame, err := r.nextFrame(in)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return &Error{at, err}
		}
		if err := r.decodeFrame(frame, decoder, at); err != nil {
			return err
		}
		at.Offset += frameHeaderBytes + int64(len(frame))
	}
}

func (r *reader) nextFrame(in io.Reader) ([]byte, error) {
	var size uint32
	err := binary.Read(in, binary.BigEndian, &size)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the file ends inside the frame's length")
	}
	if err != nil {
		return nil, err
	}
	var frame bytes.Buffer
	err = r.readAnnounced(&frame, in, uint64(size))
	return frame.Bytes(), err
}

// readAnnounced grows its buffer only as data arrives, because a damaged length can be anything.
func (r *reader) readAnnounced(to *bytes.Buffer, in io.Reader, size uint64) error {
	if size > uint64(r.limit) {
		return fmt.Errorf("a length of %d bytes is damaged, or %w", size, errTooLarge(r.limit))
	}
	got, err := io.CopyN(to, in, int64(size))
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("the file ends after %d of the message's %d bytes", got, size)
	}
	return err
}

func (r *reader) decodeFrame(frame []byte, decoder *zstd.Decoder, at Position) error {
	if isZstd(frame) {
		var err error
		if frame, err = decoder.DecodeAll(frame, nil); err != nil {
			return &Error{at, decompressionError("zstd", err)}
		}
	}
	if bytes.HasPrefix(frame, []byte("{")) {
		return r.decodeJSON(document{frame, at})
	}
	return r.decodeProto(frame, at)
}
