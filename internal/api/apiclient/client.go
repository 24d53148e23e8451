// Package apiclient calls the HTTP API of a running Tarn.
package apiclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"syscall"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// ErrNotRunning means that nothing listens at the endpoint.
var ErrNotRunning = errors.New("is Tarn running? Start it with `tarn`, or set TARN_HTTP to its address")

// The headers that carry Client.LockToken and Client.Tenant.
const (
	LockHeader   = "Tarn-Lock"
	TenantHeader = "Tarn-Tenant"
)

// Client calls one Tarn.
type Client struct {
	// Endpoint is host:port or a URL.
	Endpoint string
	Token    string
	// Tenant, if set, chooses among the token's.
	Tenant string
	// LockToken, if set, makes any Tarn refuse but the one that holds that lock.
	LockToken string
}

// Post sends a JSON body, and returns a successful reply, whose body the caller closes.
func (c Client) Post(ctx context.Context, path string, body any) (*http.Response, error) {
	return c.sendJSON(ctx, http.MethodPost, path, body)
}

func (c Client) sendJSON(ctx context.Context, method, path string, body any) (*http.Response, error) {
	if body == nil {
		return c.do(ctx, method, path, nil, http.Header{})
	}
	content, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return c.do(ctx, method, path, content, http.Header{"Content-Type": {"application/json"}})
}

// URL is the address of a path.
func (c Client) URL(path string) string {
	base := strings.TrimSuffix(c.Endpoint, "/")
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	return base + path
}

func (c Client) do(ctx context.Context, method, path string, content []byte, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL(path), bytes.NewReader(content))
	if err != nil {
		return nil, errs.BadInput.Errorf("TARN_HTTP must be host:port or a URL: %w", err)
	}
	request.Header = header
	return c.send(request, func(reply *http.Response) bool { return reply.StatusCode != http.StatusOK })
}

// RoundTrip carries another protocol's requests. Only Tarn's own problems become errors.
func (c Client) RoundTrip(request *http.Request) (*http.Response, error) {
	return c.send(request.Clone(request.Context()), func(reply *http.Response) bool {
		return reply.Header.Get("Content-Type") == "application/problem+json"
	})
}

func (c Client) send(request *http.Request, isProblem func(*http.Response) bool) (*http.Response, error) {
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if c.Tenant != "" {
		request.Header.Set(TenantHeader, c.Tenant)
	}
	if c.LockToken != "" {
		request.Header.Set(LockHeader, c.LockToken)
	}
	reply, err := http.DefaultClient.Do(request)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return nil, errs.TryAgain.Errorf("nothing is listening at %s; %w", c.Endpoint, ErrNotRunning)
	case err != nil:
		return nil, err
	case isProblem(reply):
		defer reply.Body.Close()
		return nil, readProblem(reply)
	}
	return reply, nil
}

// Call posts a JSON body and decodes the JSON reply.
func (c Client) Call(ctx context.Context, path string, body, result any) error {
	return c.Send(ctx, http.MethodPost, path, body, result)
}

// Get decodes the JSON reply to a GET.
func (c Client) Get(ctx context.Context, path string, result any) error {
	return c.Send(ctx, http.MethodGet, path, nil, result)
}

// Send is Call with any method. A nil body is none.
func (c Client) Send(ctx context.Context, method, path string, body, result any) error {
	reply, err := c.sendJSON(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	return json.NewDecoder(reply.Body).Decode(result)
}
