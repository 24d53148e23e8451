package admission

import (
	"io"

	_ "go.opentelemetry.io/collector/config/configgrpc" // registers the compressors
	"google.golang.org/grpc/encoding"
)

// decompressing bounds the gRPC messages that are being opened, each of which can reach the receiver's
// limit before it can be refused. Their bytes have all arrived, so no sender can hold a turn for long.
var decompressing = make(chan struct{}, 2)

// gRPC keeps its compressors in a global table, which may only be changed now.
func init() {
	for _, name := range []string{"gzip", "zstd", "snappy"} {
		encoding.RegisterCompressor(takingTurns{encoding.GetCompressor(name)})
	}
}

type takingTurns struct{ encoding.Compressor }

// Decompress takes a turn only for a message that proves large, so that common ones use every processor.
func (t takingTurns) Decompress(compressed io.Reader) (io.Reader, error) {
	opened, err := t.Compressor.Decompress(compressed)
	if err != nil {
		return nil, err
	}
	return &turn{opened: opened}, nil
}

// turn is closed by gRPC.
type turn struct {
	opened io.Reader
	read   int
	taken  bool
}

func (t *turn) Read(into []byte) (int, error) {
	const large = 1 << 20
	if t.read > large && !t.taken {
		decompressing <- struct{}{}
		t.taken = true
	}
	n, err := t.opened.Read(into)
	t.read += n
	return n, err
}

func (t *turn) Close() error {
	if t.taken {
		<-decompressing
		t.taken = false
	}
	if closer, closes := t.opened.(io.Closer); closes {
		return closer.Close()
	}
	return nil
}
