package admission

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	_ "go.opentelemetry.io/collector/config/configgrpc" // registers the compressors
	"google.golang.org/grpc/encoding"
)

var (
	boundOnce sync.Once
	// grpcLimiter is that of the newest gRPC server. A compressor is not told which server it works for.
	grpcLimiter atomic.Pointer[Limiter]
)

// BoundGRPCDecompression has gRPC decompress inside the budget.
//
// It is no server option, because gRPC has none: a server can have its own decompressor for one encoding only, through an
// obsolete interface. All others come from one table for the process, which has no lock. So a program calls this as
// it assembles its components, before any gRPC server or client runs. Later calls do nothing.
func BoundGRPCDecompression() {
	boundOnce.Do(func() {
		for _, name := range []string{"gzip", "zstd", "snappy"} {
			encoding.RegisterCompressor(boundedCompressor{encoding.GetCompressor(name)})
		}
	})
}

type boundedCompressor struct{ encoding.Compressor }

// Decompress cannot have a sender try again, since gRPC makes any error here final. So when the budget is taken,
// messages wait for it, one at a time. By the end of the timeout their calls have been cancelled, which senders retry.
func (b boundedCompressor) Decompress(from io.Reader) (io.Reader, error) {
	l := grpcLimiter.Load()
	if l == nil {
		return b.Compressor.Decompress(from)
	}
	compressed, err := readAll(from) // gRPC's buffers are freed as this fills, and they were counted as arriving
	defer recycle(compressed)
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(l.timeout)
	claim := l.NewClaim()
	err = claim.openMessage(b.Name(), compressed)
	if errors.Is(err, errBusy) {
		claim.Release()
		l.waiter.Lock()
		defer l.waiter.Unlock()
		claim.waitUntil = deadline
		err = claim.openMessage(b.Name(), compressed)
	}
	// What there is of a message that is too large lets gRPC find that for itself, and give its usual status.
	return &openedMessage{claim: claim, content: *bytes.NewReader(claim.body), failure: err}, nil
}

func readAll(from io.Reader) (all []byte, err error) {
	for err == nil {
		all = withRoom(all, max(firstRead, len(all)))
		var n int
		n, err = from.Read(all[len(all):cap(all)])
		all = all[:len(all)+n]
	}
	if errors.Is(err, io.EOF) {
		return all, nil
	}
	return all, err
}

// openMessage also pays for the copy that gRPC makes.
func (c *Claim) openMessage(encoding string, compressed []byte) error {
	if err := openers[encoding](c, compressed, c.limiter.largestBody()); err != nil {
		return err
	}
	return c.Reserve(2 * int64(len(c.body)))
}

type openedMessage struct {
	claim   *Claim
	content bytes.Reader
	failure error
}

func (m *openedMessage) Read(into []byte) (int, error) {
	if m.failure != nil && (m.content.Len() == 0 || m.claim.bytes == 0) {
		return 0, m.failure
	}
	return m.content.Read(into)
}

func (m *openedMessage) Close() error {
	m.claim.Release()
	return nil
}
