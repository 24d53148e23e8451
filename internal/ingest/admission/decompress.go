package admission

import (
	"io"
	"sync"

	_ "go.opentelemetry.io/collector/config/configgrpc" // registers the compressors
	"google.golang.org/grpc/encoding"
)

const (
	// largeMessage is how far a message is decompressed without a slot, so that common ones use every processor.
	largeMessage = 1 << 20
	// decompressionSlots is how many larger ones are decompressed at once. Each can reach the receiver's limit before
	// it can be refused. Their bytes have all arrived, so no sender can hold a slot for long.
	decompressionSlots = 2
)

var boundOnce sync.Once

// BoundGRPCDecompression keeps many compression bombs at once from taking the receiver's limit each.
//
// It is no server option, because gRPC has none: a server can have its own decompressor for one encoding only, through an
// obsolete interface that is not told the limit. All others come from one table for the process, which has no lock. So a
// program calls this as it assembles its components, before any gRPC server or client runs. Later calls do nothing.
func BoundGRPCDecompression() {
	boundOnce.Do(func() {
		slots := make(chan struct{}, decompressionSlots)
		for _, name := range []string{"gzip", "zstd", "snappy"} {
			encoding.RegisterCompressor(boundedCompressor{encoding.GetCompressor(name), slots})
		}
	})
}

type boundedCompressor struct {
	encoding.Compressor
	slots chan struct{}
}

func (c boundedCompressor) Decompress(compressed io.Reader) (io.Reader, error) {
	opened, err := c.Compressor.Decompress(compressed)
	if err != nil {
		return nil, err
	}
	return &boundedReader{opened: opened, slots: c.slots}, nil
}

// boundedReader waits for a slot once its message proves large, and holds it until gRPC closes the reader.
type boundedReader struct {
	opened  io.Reader
	slots   chan struct{}
	read    int
	hasSlot bool
}

func (r *boundedReader) Read(into []byte) (int, error) {
	if r.read > largeMessage && !r.hasSlot {
		r.slots <- struct{}{}
		r.hasSlot = true
	}
	n, err := r.opened.Read(into)
	r.read += n
	return n, err
}

func (r *boundedReader) Close() error {
	if r.hasSlot {
		<-r.slots
		r.hasSlot = false
	}
	if closer, closes := r.opened.(io.Closer); closes {
		return closer.Close()
	}
	return nil
}
