package otlpfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	// resourceTag opens the only field of an export request: its list of resources.
	resourceTag = 0x0a
	// barePartBytes is where a bare message is cut between resources. Messages that were appended to
	// one file are a single message on the wire, of any size.
	barePartBytes = 16 << 20
)

func (r *reader) readBareProto(in *bufio.Reader) error {
	var part bytes.Buffer
	var start int64
	for {
		whole := part.Len()
		err := r.nextResource(&part, in)
		if errors.Is(err, io.EOF) {
			return r.decodeProto(part.Bytes(), Position{Offset: start})
		}
		if err != nil {
			return &Error{Position{Offset: start + int64(whole)}, err}
		}
		if part.Len() >= barePartBytes {
			if err := r.decodeProto(part.Bytes(), Position{Offset: start}); err != nil {
				return err
			}
			start += int64(part.Len())
			part = bytes.Buffer{}
		}
	}
}

func (r *reader) nextResource(to *bytes.Buffer, in *bufio.Reader) error {
	tag, err := in.ReadByte()
	if err != nil {
		return err
	}
	if tag != resourceTag {
		return fmt.Errorf("not OTLP protobuf: found the byte %#02x where a resource should start", tag)
	}
	size, err := binary.ReadUvarint(in)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file ends inside a message's length")
	}
	if err != nil {
		return err
	}
	to.Write(binary.AppendUvarint([]byte{tag}, size))
	return r.readAnnounced(to, in, size)
}
