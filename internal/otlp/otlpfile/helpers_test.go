package otlpfile

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// sample is one request of each signal, as JSON and as protobuf.
func sample(t testing.TB) (lines []string, messages [][]byte) {
	t.Helper()
	text, err := os.ReadFile("testdata/mixed.jsonl")
	require.NoError(t, err)
	for _, request := range mustRead(t, text) {
		messages = append(messages, marshal(t, request))
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n"), messages
}

func read(input io.Reader, options ...Option) (requests []otlpdata.Request, err error) {
	for request, err := range Requests(input, options...) {
		if err != nil {
			return requests, err
		}
		requests = append(requests, request)
	}
	return requests, nil
}

func mustRead[T string | []byte](t testing.TB, input T, options ...Option) []otlpdata.Request {
	t.Helper()
	requests, err := read(bytes.NewReader([]byte(input)), options...)
	require.NoError(t, err)
	return requests
}

func marshal(t testing.TB, request otlpdata.Request) []byte {
	t.Helper()
	message, err := request.MarshalProto()
	require.NoError(t, err)
	return message
}

// contents puts requests in a form that can be compared.
func contents(t testing.TB, requests []otlpdata.Request) []string {
	t.Helper()
	var all []string
	for _, request := range requests {
		all = append(all, request.Signal.String()+" "+string(marshal(t, request)))
	}
	return all
}

func framed(messages ...[]byte) []byte {
	var file []byte
	for _, message := range messages {
		file = append(binary.BigEndian.AppendUint32(file, uint32(len(message))), message...)
	}
	return file
}

func gzipped(data []byte) []byte {
	var file bytes.Buffer
	writer := gzip.NewWriter(&file)
	_, _ = writer.Write(data)
	writer.Close()
	return file.Bytes()
}

func zstandard(data []byte) []byte {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return encoder.EncodeAll(data, nil)
}

func withLimit(limit int) Option { return func(r *reader) { r.limit = limit } }
