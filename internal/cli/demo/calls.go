package demo

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

const grpcPort = 50051

// A handler plays a service's part in a request, inside the span that it is given.
type handler func(*span) *failure

// call makes a gRPC call to "Service/Method": a client span here, and a server span there.
func (s *span) call(callee *service, method string, handle handler) *failure {
	name := "shop." + method
	client := s.child(ptrace.SpanKindClient, "grpc", name)
	client.set("server.address", callee.name+".shop.internal", "server.port", grpcPort)
	client.work(300 * time.Microsecond)

	server := client.childOn(s.g.fleet.balance(s.g.random, callee, client.clock), ptrace.SpanKindServer, "grpc", name)
	server.function = strings.Replace(method, "/", ".", 1)
	server.set(server.baggage...)
	for _, d := range callee.dimensions {
		server.set(d.key, s.g.random.draw(d))
	}
	server.work(600 * time.Microsecond)
	thrown := handle(server)

	status := "OK"
	var seenByCaller *failure
	if thrown != nil {
		status = thrown.status
		server.recordException(thrown)
		seenByCaller = &failure{
			kind:     s.instance.service.language.remoteError,
			message:  name + " answered " + status,
			thrownIn: "Client.invoke",
			status:   status,
		}
		client.markFailed(status, seenByCaller.message)
	}
	outcome := fields{"rpc.system.name", "grpc", "rpc.method", name, "rpc.response.status_code", status}
	server.set(outcome...)
	server.end()
	server.measure(rpcServerDuration, server.elapsed().Seconds(), outcome...)

	client.set(outcome...)
	client.work(200 * time.Microsecond)
	client.end()
	return seenByCaller
}

// post calls a third party, which sends no spans of its own.
func (s *span) post(host, path string, median time.Duration, status int) {
	client := s.child(ptrace.SpanKindClient, "http", http.MethodPost)
	client.set(
		"http.request.method", http.MethodPost,
		"url.full", "https://"+host+path,
		"server.address", host,
		"server.port", 443,
		"http.response.status_code", status,
	)
	client.work(median)
	if status >= http.StatusBadRequest {
		client.markFailed(strconv.Itoa(status), "")
	}
	client.end()
}

// compute is work that the service wraps in an internal span.
func (s *span) compute(name string, median time.Duration, attributes ...any) {
	internal := s.child(ptrace.SpanKindInternal, manual, name)
	internal.set(attributes...)
	internal.work(median)
	internal.end()
}
