// Package notifytest has the receivers of notices, on loopback.
package notifytest

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

// Secret signs webhooks.
const Secret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="

// Inbox is what a receiver has taken.
type Inbox[T any] struct {
	t     testing.TB
	mu    sync.Mutex
	items []T
}

func (i *Inbox[T]) add(item T) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.items = append(i.items, item)
}

// All is in order of arrival.
func (i *Inbox[T]) All() []T {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.items)
}

// Await is All, once there are at least so many.
func (i *Inbox[T]) Await(count int) []T {
	i.t.Helper()
	require.Eventually(i.t, func() bool { return len(i.All()) >= count }, tarntest.WaitTimeout, 5*time.Millisecond, "waiting for notice %d", count)
	return i.All()
}

// Request is one POST.
type Request struct {
	Path   string
	Header http.Header
	Body   []byte
}

// Hook takes HTTP requests at an address.
type Hook struct {
	Inbox[Request]
	URL string
}

// ListenHTTP starts a hook. If there is an answer, it keeps only the requests that this gives a status of 200.
func ListenHTTP(t testing.TB, address string, answer func(http.Header, Request) int) *Hook {
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	h := &Hook{Inbox: Inbox[Request]{t: t}, URL: "http://" + listener.Addr().String()}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body fails the test that reads it
		request, status := Request{r.URL.RequestURI(), r.Header, body}, http.StatusOK
		if answer != nil {
			status = answer(w.Header(), request)
		}
		if status == http.StatusOK {
			h.add(request)
		}
		w.WriteHeader(status)
		_, _ = w.Write(append([]byte(request.Path), body...)) // as a careless server might
	})}}
	server.Start()
	t.Cleanup(server.Close)
	return h
}

// NewHook is ListenHTTP at any port.
func NewHook(t testing.TB, answer func(http.Header, Request) int) *Hook {
	return ListenHTTP(t, "127.0.0.1:0", answer)
}
