package admission

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zlib"
	_ "go.opentelemetry.io/collector/config/configgrpc" // registers the compressors
	"google.golang.org/grpc/encoding"

	"github.com/tarnhq/tarn/internal/base/errs"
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
		encoding.RegisterCompressor(deflate{})
		for _, name := range GRPCEncodings() {
			encoding.RegisterCompressor(boundedCompressor{encoding.GetCompressor(name)})
		}
	})
}

// GRPCEncodings lists the compressions that a gRPC server takes.
func GRPCEncodings() []string { return []string{"gzip", "deflate", "zstd", "snappy"} }

// deflate is what the SDKs that are built on gRPC's C core may send. As in HTTP, it has zlib's header.
type deflate struct{}

func (deflate) Name() string { return "deflate" }

func (deflate) Compress(to io.Writer) (io.WriteCloser, error) { return zlib.NewWriter(to), nil }

func (deflate) Decompress(from io.Reader) (io.Reader, error) { return zlib.NewReader(from) }

type boundedCompressor struct{ encoding.Compressor }

// gRPC makes any error of a compressor's a final Internal, on which a sender drops its data. So a message that was not
// opened is replaced by one of these, which the codec turns back into an error. No protobuf starts with a zero,
// so any other server finds them malformed.
const (
	busyMessage     = "\x00busy"
	tooLargeMessage = "\x00too large"
	corruptMessage  = "\x00corrupt"
)

var unopened = map[string]error{
	busyMessage:     errBusy,
	tooLargeMessage: errs.TooLarge.Errorf("the request is too large for intake.max_bytes once it is decompressed; send smaller batches"),
	corruptMessage:  errs.BadInput.Errorf("the message is not compressed as its grpc-encoding says"),
}

func (b boundedCompressor) Decompress(from io.Reader) (io.Reader, error) {
	l := grpcLimiter.Load()
	if l == nil {
		return b.Compressor.Decompress(from)
	}
	compressed, err := readAll(from)
	defer recycle(compressed)
	if err != nil {
		return nil, err
	}
	claim := l.NewClaim()
	err = claim.openMessage(b.Name(), compressed)
	if errors.Is(err, errBusy) {
		claim.Release()
		err = claim.openMessageInTurn(b.Name(), compressed)
	}
	if err == nil {
		return openedMessage{bytes.NewReader(claim.body), claim}, nil
	}
	claim.Release()
	switch {
	case errors.Is(err, errBusy):
		return strings.NewReader(busyMessage), nil
	case errs.KindOf(err) == errs.TooLarge:
		return strings.NewReader(tooLargeMessage), nil
	default:
		return strings.NewReader(corruptMessage), nil
	}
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
	if len(compressed) == 0 {
		return nil
	}
	if err := openers[encoding](c, compressed, c.limiter.largestBody()); err != nil {
		return err
	}
	return c.Reserve(2 * int64(len(c.body)))
}

// openMessageInTurn waits for room, for the sake of the process's other servers and clients, which cannot ask for a retry.
// The messages that wait are outside the budget, so there is a bound on them.
func (c *Claim) openMessageInTurn(encoding string, compressed []byte) error {
	l := c.limiter
	held := int64(len(compressed) + cap(compressed)) // by gRPC, and here
	defer l.waitingBytes.Add(-held)
	if l.waitingBytes.Add(held) > l.maxBytes/4 {
		return errBusy
	}
	c.waitUntil = time.Now().Add(l.timeout)
	l.waiter.Lock()
	defer l.waiter.Unlock()
	return c.openMessage(encoding, compressed)
}

type openedMessage struct {
	*bytes.Reader
	claim *Claim
}

func (m openedMessage) Close() error {
	m.claim.Release()
	return nil
}
