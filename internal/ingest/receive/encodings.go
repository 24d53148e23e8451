package receive

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/stats"

	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/ingest/admission"
	"github.com/tarnhq/tarn/internal/ingest/senders"
)

// respellEncoding gives a Content-Encoding the one spelling that the Collector's server knows. HTTP allows others.
func respellEncoding(header http.Header) {
	const name = "Content-Encoding"
	sent := header.Get(name)
	switch lower := strings.ToLower(sent); {
	case lower == "identity":
		header.Del(name)
	case lower == "x-gzip":
		header.Set(name, "gzip")
	case lower != sent:
		header.Set(name, lower)
	}
}

// encodingWatcher reports a call whose compression gRPC does not have. gRPC refuses that before any handler or authenticator runs.
type encodingWatcher struct{ server *Server }

func (w encodingWatcher) HandleRPC(ctx context.Context, event stats.RPCStats) {
	header, isHeader := event.(*stats.InHeader)
	if !isHeader || header.Compression == "" || header.Compression == encoding.Identity || encoding.GetCompressor(header.Compression) != nil {
		return
	}
	err := fmt.Errorf("grpc-encoding is \"%s\", and must be one of %s", printable.Excerpt(header.Compression, 32), strings.Join(admission.GRPCEncodings(), ", "))
	senders.Refuse(w.server.beginCall(ctx, "otlp/grpc"), senders.Subject{}, senders.WrongFormat.Wrap(err))
}

func (encodingWatcher) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context { return ctx }

func (encodingWatcher) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }

func (encodingWatcher) HandleConn(context.Context, stats.ConnStats) {}
