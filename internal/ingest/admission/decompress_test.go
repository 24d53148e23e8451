package admission

import (
	"bytes"
	"io"
	"os"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/encoding"
)

// gzipAtImport is what gRPC had before the call that a program makes.
var gzipAtImport encoding.Compressor

func TestMain(m *testing.M) {
	gzipAtImport = encoding.GetCompressor("gzip")
	BoundGRPCDecompression()
	BoundGRPCDecompression()
	os.Exit(m.Run())
}

func TestOnlyTheCallChangesTheCompressorsOfGRPC(t *testing.T) {
	require.IsNotType(t, boundedCompressor{}, gzipAtImport)
	gzip := encoding.GetCompressor("gzip").(boundedCompressor)
	require.Same(t, gzipAtImport, gzip.Compressor, "it is wrapped once")
	require.Equal(t, decompressionSlots, cap(gzip.slots))
	for _, name := range []string{"zstd", "snappy"} {
		require.Equal(t, gzip.slots, encoding.GetCompressor(name).(boundedCompressor).slots, name)
	}
}

func TestOnlyTwoLargeMessagesAreDecompressedAtOnce(t *testing.T) {
	var compressed bytes.Buffer
	compressor, err := gzipAtImport.Compress(&compressed)
	require.NoError(t, err)
	_, err = compressor.Write(make([]byte, 2*largeMessage))
	require.NoError(t, err)
	require.NoError(t, compressor.Close())

	synctest.Test(t, func(t *testing.T) {
		bounded := boundedCompressor{gzipAtImport, make(chan struct{}, decompressionSlots)}
		finished := make(chan io.Closer, 4)
		read := func(size int64) {
			opened, err := bounded.Decompress(bytes.NewReader(compressed.Bytes()))
			require.NoError(t, err)
			go func() {
				if _, err := io.CopyN(io.Discard, opened, size); err == nil {
					finished <- opened.(io.Closer)
				}
			}()
			synctest.Wait()
		}
		for range 3 {
			read(2 * largeMessage)
		}
		require.Len(t, finished, 2, "the third waits")
		read(largeMessage)
		require.Len(t, finished, 3, "a small one does not")
		require.NoError(t, (<-finished).Close())
		synctest.Wait()
		require.Len(t, finished, 3, "the third has taken the free slot")
	})
}
