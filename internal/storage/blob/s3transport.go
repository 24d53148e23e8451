package blob

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/tarnhq/tarn/internal/base/meter"
)

// transport counts the requests that reach the wire, which are those that are billed.
type transport struct {
	*http.Transport
	requests, failures, bytes *meter.Counter
}

func newTransport(secure bool, timeout time.Duration, registry *meter.Registry) (*transport, error) {
	base, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	base.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return idleTimeoutConn{conn, timeout}, nil
	}
	base.ResponseHeaderTimeout = timeout
	base.IdleConnTimeout = timeout * 9 / 10
	t := &transport{
		Transport: base,
		bytes:     registry.Counter("tarn_s3_bytes_total", "Bytes in the bodies of requests to the object store and of its replies.", "direction"),
		requests:  registry.Counter("tarn_s3_requests_total", "Requests to the object store, retries included.", "operation"),
		failures:  registry.Counter("tarn_s3_request_failures_total", "Requests that got no reply, or an error other than 404.", "operation"),
	}
	t.bytes.Add(0, "sent")
	t.bytes.Add(0, "received")
	return t, nil
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	operation := operationOf(request)
	t.requests.Add(1, operation)
	reply, err := t.Transport.RoundTrip(request)
	if request.Context().Err() == nil && (err != nil || reply.StatusCode >= http.StatusBadRequest && reply.StatusCode != http.StatusNotFound) {
		t.failures.Add(1, operation)
	}
	if err == nil {
		t.bytes.Add(max(request.ContentLength, 0), "sent")
		reply.Body = countedBody{reply.Body, t.bytes}
	}
	return reply, err
}

func operationOf(request *http.Request) string {
	query := request.URL.Query()
	switch {
	case query.Has("list-type") || query.Has("uploads") && request.Method == http.MethodGet:
		return "list"
	case query.Has("partNumber"):
		return "put_part"
	case query.Has("uploads") || query.Has("uploadId"):
		return "multipart"
	default:
		return strings.ToLower(request.Method)
	}
}

type countedBody struct {
	io.ReadCloser
	bytes *meter.Counter
}

func (b countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.bytes.Add(int64(n), "received")
	return n, err
}

// idleTimeoutConn fails once nothing has moved in either direction for a while. So a hung
// server fails a request, and a large object on a slow link does not.
type idleTimeoutConn struct {
	net.Conn
	timeout time.Duration
}

func (c idleTimeoutConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // the read reports a closed connection
	return c.Conn.Read(p)
}

func (c idleTimeoutConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(p)
}
