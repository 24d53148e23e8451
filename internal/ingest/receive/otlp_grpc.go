package receive

import (
	"cmp"
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configgrpc"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/tarnhq/tarn/internal/ingest/otlpstatus"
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
	var options []configgrpc.ToServerOption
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

// otlpGRPC is OTLP over gRPC, for one signal.
type otlpGRPC struct {
	server *Server
	signal otlpdata.Signal
}

// handle runs the interceptors before the message is read, so a sender with a wrong token costs nothing.
func (o otlpGRPC) handle(_ any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) { //nolint:revive // gRPC's order
	_ = grpc.SetSendCompressor(ctx, encoding.Identity) // a reply is a few bytes, and a compressor is megabytes
	call := &grpc.UnaryServerInfo{FullMethod: "/" + grpcServices[o.signal] + "/Export"}
	return intercept(ctx, nil, call, func(ctx context.Context, _ any) (any, error) {
		response, err := o.export(ctx, decode)
		return response, otlpstatus.Error(err)
	})
}

func (o otlpGRPC) export(ctx context.Context, decode func(any) error) ([]byte, error) {
	if _, found := o.server.Pipelines[o.signal]; !found {
		return nil, status.Error(codes.Unimplemented, errNoPipeline(o.signal).Error())
	}
	claim := o.server.Limiter.NewClaim()
	defer claim.Release()
	if err := claim.Receive(ctx, decode); err != nil {
		return nil, err
	}
	outcome, err := o.server.deliver(ctx, o.signal, otlpdecode.FromProto(o.signal, claim.Body()), claim)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(exportResponse(o.signal, outcome))
}
