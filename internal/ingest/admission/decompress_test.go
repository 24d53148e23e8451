package admission

import (
	"bytes"
	"io"
	"math/rand/v2"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"

	"github.com/tarnhq/tarn/internal/base/errs"
)

type compression struct {
	encoding string
	compress func([]byte) []byte
}

func streamed[W io.WriteCloser](open func(io.Writer) W) func([]byte) []byte {
	return func(content []byte) []byte {
		var out bytes.Buffer
		w := open(&out)
		_, _ = w.Write(content)
		_ = w.Close()
		return out.Bytes()
	}
}

func newZstd(w io.Writer) *zstd.Encoder {
	encoder, _ := zstd.NewWriter(w, zstd.WithWindowSize(32<<20), zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	return encoder
}

var compressions = map[string]compression{
	"gzip":           {"gzip", streamed(gzip.NewWriter)},
	"zlib":           {"zlib", streamed(zlib.NewWriter)},
	"deflate":        {"deflate", streamed(zlib.NewWriter)},
	"lz4":            {"lz4", streamed(lz4.NewWriter)},
	"snappy":         {"snappy", func(content []byte) []byte { return snappy.Encode(nil, content) }},
	"snappy, framed": {"snappy", streamed(snappy.NewBufferedWriter)},
	"snappy frames":  {"x-snappy-framed", streamed(snappy.NewBufferedWriter)},
	"zstd stream":    {"zstd", streamed(newZstd)},
	"zstd with size": {"zstd", func(content []byte) []byte { return newZstd(nil).EncodeAll(content, nil) }},
	"zstd frames": {"zstd", func(content []byte) []byte {
		encoder := newZstd(nil)
		return encoder.EncodeAll(content[len(content)/8:], encoder.EncodeAll(content[:len(content)/8], nil))
	}},
}

func open(l *Limiter, encoding string, compressed []byte, limit int64) (*Claim, error) {
	claim := l.NewClaim()
	if err := claim.ReadBody(bytes.NewReader(compressed), int64(len(compressed)), limit); err != nil {
		return claim, err
	}
	return claim, claim.Decompress(encoding, limit)
}

func TestEveryEncodingGivesItsContentUpToTheLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	content := make([]byte, 1<<20)
	for i := 0; i < len(content); i += 100 {
		content[i] = byte(random.Uint32())
	}
	l := New(64<<20, time.Hour, nil)
	for name, c := range compressions {
		compressed := c.compress(content)
		claim, err := open(l, c.encoding, compressed, int64(len(content)))
		require.NoError(t, err, name)
		require.True(t, bytes.Equal(content, claim.Body()), name)
		require.GreaterOrEqual(t, l.used.Load(), int64(len(content)), name)
		claim.Release()

		claim, err = open(l, c.encoding, compressed, int64(len(content))-1)
		require.Equal(t, errs.TooLarge, errs.KindOf(err), name)
		claim.Release()

		claim, err = open(l, c.encoding, compressed[:len(compressed)/2], int64(len(content)))
		require.ErrorContains(t, err, "not valid "+c.encoding, name)
		require.Equal(t, errs.BadInput, errs.KindOf(err), name)
		claim.Release()
		require.Zero(t, l.used.Load())
	}
}

func TestABombIsRefusedInsideTheBudget(t *testing.T) {
	const budget = 4 << 20
	zeros := make([]byte, 32<<20)
	for name, c := range compressions {
		compressed := c.compress(zeros)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := open(New(budget, time.Hour, nil), c.encoding, compressed, 1<<30)
		runtime.ReadMemStats(&after)
		require.Equal(t, errs.TooLarge, errs.KindOf(err), name)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(3*budget), "%s, counting all that was outgrown", name)
	}
}

func TestAMessageOverGRPCWaitsForTheBudget(t *testing.T) {
	content := bytes.Repeat([]byte("span"), 100_000)
	compressed := compressions["gzip"].compress(content)
	synctest.Test(t, func(t *testing.T) {
		l := New(4<<20, time.Minute, nil)
		grpcLimiter.Store(l)
		defer grpcLimiter.Store(nil)
		other := l.NewClaim()
		require.NoError(t, other.Reserve(4<<20-1000))
		time.AfterFunc(time.Second, other.Release)

		began := time.Now()
		opened, err := boundedCompressor{encoding.GetCompressor("gzip")}.Decompress(bytes.NewReader(compressed))
		require.NoError(t, err)
		require.GreaterOrEqual(t, time.Since(began), time.Second)
		got, err := io.ReadAll(opened)
		require.NoError(t, err)
		require.True(t, bytes.Equal(content, got))
		require.GreaterOrEqual(t, l.used.Load(), int64(2*len(content)))
		require.NoError(t, opened.(io.Closer).Close())
		require.Zero(t, l.used.Load())
	})
}

func TestABodyThatHardlyShrinksIsNotRefusedForAGuess(t *testing.T) {
	const budget = 32 << 20
	content := make([]byte, budget/8)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	for name, c := range compressions {
		claim, err := open(New(budget, time.Hour, nil), c.encoding, c.compress(content), 1<<30)
		require.NoError(t, err, name)
		require.True(t, bytes.Equal(content, claim.Body()), name)
	}
}

// refusalOverGRPC takes a message through the compressor and the codec. gRPC would make an error of either final.
func refusalOverGRPC(t *testing.T, l *Limiter, name string, compressed []byte) error {
	opened, err := boundedCompressor{encoding.GetCompressor(name)}.Decompress(bytes.NewReader(compressed))
	require.NoError(t, err)
	content, err := io.ReadAll(opened)
	require.NoError(t, err)
	message := rawMessage{claim: l.NewClaim()}
	defer message.claim.Release()
	require.NoError(t, rawCodec{}.Unmarshal(mem.BufferSlice{mem.SliceBuffer(content)}, &message))
	return message.refusal
}

func TestAMessageOverGRPCThatIsNotOpenedKeepsItsReason(t *testing.T) {
	encoding.RegisterCompressor(deflate{})
	for name, c := range map[string]compression{
		"gzip": compressions["gzip"], "deflate": compressions["deflate"], "zstd": compressions["zstd with size"], "snappy": compressions["snappy frames"],
	} {
		small, bomb := c.compress([]byte("span")), c.compress(make([]byte, 8<<20))
		synctest.Test(t, func(t *testing.T) {
			l := New(4<<20, time.Second, nil)
			grpcLimiter.Store(l)
			defer grpcLimiter.Store(nil)
			require.Equal(t, errs.TooLarge, errs.KindOf(refusalOverGRPC(t, l, name, bomb)), name)
			require.Equal(t, errs.BadInput, errs.KindOf(refusalOverGRPC(t, l, name, small[:len(small)-3])), name)
			require.NoError(t, refusalOverGRPC(t, l, name, nil), name)
			require.Zero(t, l.used.Load(), name)

			require.NoError(t, l.NewClaim().Reserve(4<<20-1000))
			began := time.Now()
			require.ErrorIs(t, refusalOverGRPC(t, l, name, small), errBusy, name)
			require.Equal(t, time.Second, time.Since(began), name)
			require.Zero(t, l.waitingBytes.Load(), name)

			l.waitingBytes.Store(1 << 20)
			require.ErrorIs(t, refusalOverGRPC(t, l, name, small), errBusy, name)
			require.Equal(t, time.Second, time.Since(began), "%s does not wait behind so much", name)
		})
	}
}
