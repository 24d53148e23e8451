package receive

import (
	"cmp"
	"context"
	"errors"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configgrpc"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/ingest/otlpstatus"
	"github.com/tarnhq/tarn/internal/ingest/senders"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
)

// defaultMaxMessageMiB is gRPC's.
const defaultMaxMessageMiB = 4

var grpcServices = map[otlpdata.Signal]string{
	otlpdata.Traces:  "opentelemetry.proto.collector.trace.v1.TraceService",
	otlpdata.Logs:    "opentelemetry.proto.collector.logs.v1.LogsService",
	otlpdata.Metrics: "opentelemetry.proto.collector.metrics.v1.MetricsService",
}

// GRPC returns a server of OTLP with the Collector's settings.
func (s *Server) GRPC(ctx context.Context, config configgrpc.ServerConfig,
	extensions map[component.ID]component.Component, telemetry component.TelemetrySettings,
) (*grpc.Server, error) {
	transport := watchedCredentials{TransportCredentials: insecure.NewCredentials(), server: s, hasTLS: config.TLS.HasValue()}
	if transport.hasTLS {
		loaded, err := config.TLS.Get().LoadTLSConfig(ctx)
		if err != nil {
			return nil, err
		}
		transport.TransportCredentials = credentials.NewTLS(loaded)
	}
	options := []configgrpc.ToServerOption{ // these come after the Collector's own, and so replace its credentials
		configgrpc.WithGrpcServerOption(grpc.Creds(transport)),
		configgrpc.WithGrpcServerOption(grpc.UnknownServiceHandler(s.refuseUnknownMethod)),
		configgrpc.WithGrpcServerOption(grpc.StatsHandler(encodingWatcher{s})),
	}
	for _, option := range s.Limiter.ServerOptions(int64(cmp.Or(config.MaxRecvMsgSizeMiB, defaultMaxMessageMiB)) << 20) {
		options = append(options, configgrpc.WithGrpcServerOption(option))
	}
	if auth := config.Auth.Get(); auth != nil {
		extensions = watchAuthenticator(extensions, auth.AuthenticatorID)
	}
	server, err := config.ToServer(ctx, extensions, telemetry, options...)
	if err != nil {
		return nil, err
	}
	for signal, name := range grpcServices {
		export := grpc.MethodDesc{MethodName: "Export", Handler: otlpGRPC{s, signal}.handle}
		server.RegisterService(&grpc.ServiceDesc{ServiceName: name, Methods: []grpc.MethodDesc{export}}, nil)
	}
	return server, nil
}

func (s *Server) beginCall(ctx context.Context, protocol string) context.Context {
	origin := senders.Origin{Protocol: protocol}
	if from, found := peer.FromContext(ctx); found {
		origin.Address = senders.AddressOf(from.Addr)
	}
	if agents := metadata.ValueFromIncomingContext(ctx, "user-agent"); len(agents) > 0 {
		origin.UserAgent = agents[0]
	}
	return s.Senders.Begin(ctx, origin)
}

func (s *Server) refuseUnknownMethod(_ any, stream grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(stream)
	message := "this port takes only OTLP's traces, logs and metrics, and not " + printable.Excerpt(method, 120)
	senders.Refuse(s.beginCall(stream.Context(), anyGRPC), senders.Subject{}, senders.WrongPath.Wrap(errors.New(message)))
	return status.Error(codes.Unimplemented, message)
}

// otlpGRPC is OTLP over gRPC, for one signal.
type otlpGRPC struct {
	server *Server
	signal otlpdata.Signal
}

// handle runs the interceptors before the message is read, so a sender with a wrong token costs nothing.
func (o otlpGRPC) handle(_ any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) { //nolint:revive // gRPC's order
	_ = grpc.SetSendCompressor(ctx, encoding.Identity) // a reply is a few bytes, and a compressor is megabytes
	call := &grpc.UnaryServerInfo{FullMethod: "/" + grpcServices[o.signal] + "/Export"}
	return intercept(o.server.beginCall(ctx, "otlp/grpc"), nil, call, func(ctx context.Context, _ any) (any, error) {
		response, err := o.export(ctx, decode)
		return response, otlpstatus.Error(err)
	})
}

func (o otlpGRPC) export(ctx context.Context, decode func(any) error) ([]byte, error) {
	if _, found := o.server.Pipelines[o.signal]; !found {
		err := errNoPipeline(o.signal)
		senders.Refuse(ctx, senders.Subject{}, err)
		return nil, status.Error(codes.Unimplemented, err.Error())
	}
	claim := o.server.Limiter.NewClaim()
	defer claim.Release()
	if err := claim.Receive(ctx, decode); err != nil {
		senders.Refuse(ctx, senders.Subject{}, withKind(err))
		return nil, err
	}
	outcome, err := o.server.deliver(ctx, o.signal, otlpdecode.FromProto(o.signal, claim.Body()), claim)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(exportResponse(o.signal, outcome))
}

// withKind says what is behind an error of reading a message, if gRPC has given that a status.
func withKind(err error) error {
	given, hasStatus := status.FromError(err)
	switch {
	case !hasStatus:
		return err
	case given.Code() == codes.ResourceExhausted:
		return senders.TooLarge.Wrap(errors.New(given.Message()))
	case given.Code() == codes.Internal: // as for a message that does not decompress
		return senders.Unreadable.Wrap(errors.New(given.Message()))
	default:
		return senders.Unavailable.Wrap(errors.New("the request broke off: " + given.Message()))
	}
}
