// Package provider reaches models through their makers' SDKs. It uses the SDKs' services and not their clients,
// which would take keys, addresses and headers from the environment.
package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarnhq/tarn/internal/ai/llm"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/printable"
)

// The providers.
const (
	Anthropic = "anthropic"
	OpenAI    = "openai"
)

// Settings choose a model. Without a BaseURL, it is reached at its maker's.
type Settings struct{ Provider, Model, BaseURL, Key string }

// New contacts nothing.
func New(s Settings) llm.Model {
	if s.Provider == Anthropic {
		return explainingModel{newAnthropic(s), s.Key}
	}
	return explainingModel{newOpenAI(s), s.Key}
}

const (
	// retries follow a 429, a 5xx or a failed connection, after Retry-After or a growing delay.
	retries = 2
	// maxReplyBytes stops a server that ignores the limit on tokens.
	maxReplyBytes = 32 << 20
)

// httpClient follows no redirect, which could take the key elsewhere.
var httpClient = &http.Client{Transport: boundedTransport{}, CheckRedirect: func(*http.Request, []*http.Request) error { return errRedirected }}

// transport is not the process's default one, so that closing its connections leaves those of others.
var transport = http.DefaultTransport.(*http.Transport).Clone()

// CloseIdleConnections ends those that are kept between questions. Each has goroutines, which would outlive a reload.
func CloseIdleConnections() { transport.CloseIdleConnections() }

type boundedTransport struct{}

func (boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	reply, err := transport.RoundTrip(request)
	if err == nil {
		reply.Body = http.MaxBytesReader(nil, reply.Body, maxReplyBytes)
	}
	return reply, err
}

var (
	errRedirected = errors.New("it redirects, so base_url should be its final address")
	// errUnfinished is a stream that ended in good order, but without saying why the model stopped.
	errUnfinished = io.ErrUnexpectedEOF
)

// rejection is a provider's error. The status is under 400 if it came within a stream.
type rejection struct {
	status int
	body   string
}

func (r *rejection) Error() string {
	message := r.body
	for _, path := range []string{"error", "message", "error.message"} {
		if found := gjson.Get(r.body, path); found.Type == gjson.String {
			message = found.Str
		}
	}
	switch {
	case r.status == http.StatusUnauthorized || r.status == http.StatusForbidden:
		// Providers quote parts of the key here.
		return fmt.Sprintf("the provider refused the key with status %d; check the assistant's api_key", r.status)
	case r.status == http.StatusTooManyRequests:
		return "the provider is limiting requests, so try again later: " + message
	case r.status >= http.StatusBadRequest:
		return fmt.Sprintf("the provider answered with status %d: %s", r.status, message)
	}
	return "the provider failed during its answer: " + message
}

// explainingModel words a model's errors for the user, and keeps the key out of them.
type explainingModel struct {
	llm.Model
	key string
}

func (e explainingModel) Reply(ctx context.Context, request llm.Request, onText func(string)) (llm.Reply, error) {
	reply, err := e.Model.Reply(ctx, request, onText)
	if err == nil || ctx.Err() != nil {
		return reply, errors.Join(err, ctx.Err())
	}
	text, kind := describe(err)
	if e.key != "" {
		text = strings.ReplaceAll(text, e.key, "[key]")
	}
	return reply, kind.Errorf("%s", printable.Excerpt(text, 500))
}

// describe words a failure. It is an outage unless the provider refused the request itself, as with a wrong key or model.
func describe(err error) (string, errs.Kind) {
	if rejected, found := errors.AsType[*rejection](err); found {
		if rejected.status/100 == 4 && rejected.status != http.StatusTooManyRequests {
			return rejected.Error(), errs.Internal
		}
		return rejected.Error(), errs.TryAgain
	}
	if failed, found := errors.AsType[*url.Error](err); found {
		return "the provider could not be reached: " + failed.Err.Error(), errs.TryAgain
	}
	if errors.Is(err, errUnfinished) {
		return "the connection to the provider ended before its answer did", errs.TryAgain
	}
	return "the provider's answer could not be read: " + err.Error(), errs.Internal
}
