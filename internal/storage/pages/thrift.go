package pages

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// decodeThrift fills one of the format's structures, whose strings then share the memory of encoded.
// It returns how many bytes that took.
func decodeThrift(encoded []byte, structure any) (size int, err error) {
	in := &boundedReader{bytesReader: new(thrift.CompactProtocol).NewReaderFromBytes(encoded).(bytesReader), size: len(encoded)}
	err = thrift.NewDecoder(in).Decode(structure)
	return in.BytesRead(), err
}

// bytesReader is the library's reader of a slice. Its decoder looks for Discard to skip a field that it does not know.
type bytesReader interface {
	thrift.BytesReader
	Discard(n int) (int, error)
}

// boundedReader refuses a collection with more items than there are bytes left. What it reads may not have
// been checked yet, and the library allocates for whatever length it reads there, up to two billion items.
type boundedReader struct {
	bytesReader
	size int
}

func (r *boundedReader) ReadList() (thrift.List, error) {
	list, err := r.bytesReader.ReadList()
	return list, r.check(list.Size, err)
}

func (r *boundedReader) ReadSet() (thrift.Set, error) {
	set, err := r.bytesReader.ReadSet()
	return set, r.check(set.Size, err)
}

func (r *boundedReader) ReadMap() (thrift.Map, error) {
	entries, err := r.bytesReader.ReadMap()
	return entries, r.check(entries.Size, err)
}

func (r *boundedReader) check(items int32, err error) error {
	if err == nil && int(items) > r.size-r.BytesRead() {
		return errMalformed
	}
	return err
}
