package servicetest

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/storage/blob"
)

// Fault answers a request in the server's place, or passes it on.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Proxy stands between one client and an S3 server, to fail that client's requests alone.
type Proxy struct {
	// Settings lead through the proxy.
	Settings blob.S3Settings
	fault    atomic.Pointer[Fault]
}

// NewProxy starts a proxy that ends with the test.
func NewProxy(t testing.TB, settings blob.S3Settings) *Proxy {
	target, err := url.Parse(settings.Endpoint)
	require.NoError(t, err)
	p, forward := &Proxy{Settings: settings}, httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	p.Set(nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := *p.fault.Load(); fault != nil {
			fault(w, r, forward)
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	p.Settings.Endpoint = server.URL
	return p
}

// Set applies a fault to the requests from now on. Nil ends it.
func (p *Proxy) Set(fault Fault) { p.fault.Store(&fault) }

// Reply is a fault that gives every request one status, and a body that is not S3's.
func Reply(status int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { http.Error(w, "from a proxy", status) }
}

// Hang is a fault that never replies.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}
