package receive

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/ingest/admission"
	"github.com/tarnhq/tarn/internal/ingest/otlpstatus"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// defaultMaxBody is the Collector's.
const defaultMaxBody = 20 << 20

// An httpProtocol serves the POSTs to one path.
type httpProtocol interface {
	// serve replies to a request whose body is in the claim, unless it returns an error.
	serve(w http.ResponseWriter, r *http.Request, claim *admission.Claim) error
	// check refuses a request by its headers, before its body is read.
	check(r *http.Request) error
	// refuse words an error, whose status and Retry-After have been chosen.
	refuse(w http.ResponseWriter, r *http.Request, status int, err error)
}

// statusError is a refusal that only HTTP has a status for.
type statusError struct {
	error
	status int
}

func refusal(status int, format string, args ...any) error {
	return statusError{errs.BadInput.Errorf(format, args...), status}
}

func (e statusError) Unwrap() error { return e.error }

// router gives each path its protocol.
type router struct {
	limiter   *admission.Limiter
	maxBody   int64
	protocols map[string]httpProtocol
}

// HTTP returns a server with the Collector's settings, for the paths at which OTLP's signals arrive.
func (s *Server) HTTP(ctx context.Context, config confighttp.ServerConfig, paths map[otlpdata.Signal]string,
	extensions map[component.ID]component.Component, telemetry component.TelemetrySettings,
) (*http.Server, error) {
	if config.MaxRequestBodySize <= 0 {
		config.MaxRequestBodySize = defaultMaxBody
	}
	routes := &router{limiter: s.Limiter, maxBody: config.MaxRequestBodySize, protocols: map[string]httpProtocol{}}
	for signal, path := range paths {
		routes.protocols[path] = otlpHTTP{s, signal}
	}

	// The Collector would decompress outside the budget, so it is given decoders that leave the body alone.
	options := []confighttp.ToServerOption{confighttp.WithErrorHandler(routes.refuseForCollector)}
	for _, encoding := range admission.Encodings() {
		if config.CompressionAlgorithms == nil || slices.Contains(config.CompressionAlgorithms, encoding) {
			options = append(options, confighttp.WithDecoder(encoding, func(io.ReadCloser) (io.ReadCloser, error) { return nil, nil }))
		}
	}
	if auth := config.Auth.Get(); auth != nil {
		extensions = watchAuthenticator(extensions, auth.Config.AuthenticatorID)
	}
	server, err := config.ToServer(ctx, extensions, telemetry, routes, options...)
	if err != nil {
		return nil, err
	}
	collectors := server.Handler
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		collectors.ServeHTTP(w, r.WithContext(withAttempt(r.Context())))
	})
	return server, nil
}

func (ro *router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(ro.limiter.Timeout())) // without it, read_timeout is left
	if err := ro.serve(w, r); err != nil {
		ro.refuse(w, r, err)
	}
}

func (ro *router) serve(w http.ResponseWriter, r *http.Request) error {
	protocol := ro.protocols[r.URL.Path]
	switch {
	case r.Method == "PRI": // the preface of HTTP/2 without TLS
		return refusal(http.StatusBadRequest, "this is gRPC, on the port for HTTP; send it to the port for gRPC, or set the protocol to http/protobuf")
	case protocol == nil:
		return ro.wrongPath(r)
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		return refusal(http.StatusMethodNotAllowed, "telemetry is sent with POST")
	}
	if err := protocol.check(r); err != nil {
		return err
	}

	claim := ro.limiter.NewClaim()
	defer claim.Release()
	if err := claim.ReadBody(r.Body, r.ContentLength, ro.maxBody); err != nil {
		return err
	}
	encoding := r.Header.Get("Content-Encoding")
	if encoding != "" && encoding != "identity" && len(claim.Body()) > 0 {
		if err := claim.Decompress(encoding, ro.maxBody); err != nil {
			return err
		}
	}
	return protocol.serve(w, r, claim)
}

func (ro *router) wrongPath(r *http.Request) error {
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
		return refusal(http.StatusNotFound, "this is gRPC, on the port for HTTP; send it to the port for gRPC, or set the protocol to http/protobuf")
	}
	paths := strings.Join(slices.Sorted(maps.Keys(ro.protocols)), ", ")
	return refusal(http.StatusNotFound, "nothing is received at \"%s\"; the paths are %s", printable.Excerpt(r.URL.Path, 80), paths)
}

// refuseForCollector takes what the Collector's server refuses before the router sees it.
func (ro *router) refuseForCollector(w http.ResponseWriter, r *http.Request, message string, status int) {
	err := attemptOf(r.Context()).refusal
	switch {
	case err != nil:
	case status == http.StatusBadRequest:
		err = refusal(http.StatusUnsupportedMediaType, "%s", printable.Excerpt(message, 80))
	default:
		err = refusal(status, "%s", message)
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(ro.limiter.Timeout()))
	ro.refuse(w, r, err)
}

func (ro *router) refuse(w http.ResponseWriter, r *http.Request, err error) {
	status := otlpstatus.HTTP(err)
	if own, isOwn := err.(statusError); isOwn { //nolint:errorlint // one from a pipeline is not about this request
		status = own.status
	}
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", fmt.Sprint(int(otlpstatus.Delay(err).Seconds())))
	}
	if r.Method == http.MethodPost && r.Header.Get("Expect") == "" {
		_, _ = io.CopyN(io.Discard, r.Body, ro.maxBody) // or the sender may see a broken connection, and not the reason
	}
	protocol := ro.protocols[r.URL.Path]
	if protocol == nil {
		protocol = otlpHTTP{}
	}
	protocol.refuse(w, r, status, err)
}
