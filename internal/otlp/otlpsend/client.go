// Package otlpsend sends export requests over OTLP/HTTP, and Prometheus's remote write, waiting out back-pressure.
package otlpsend

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/dustin/go-humanize"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

const (
	// maxBodyBytes is the largest body that Tarn's built-in configuration accepts.
	maxBodyBytes = 64 << 20
	// retryLimit bounds the retries of one request. It outlasts a slow flush, but not a disk that stays full.
	retryLimit = 5 * time.Minute
	// attemptTimeout is reached only by a server that has stopped answering.
	attemptTimeout = 2 * time.Minute

	protobufType = "application/x-protobuf"
)

// RepeatHeader in a request asks Tarn to set it in the reply if it had stored that request already.
const RepeatHeader = "Tarn-Repeat"

// Client sends to one endpoint. It is safe for concurrent use.
type Client struct {
	// OnRetry, if set before the first Send, is told why and for how long the client is about to wait.
	OnRetry func(cause error, wait time.Duration)
	// OnRepeat, likewise, is told of the records that the server acknowledged as ones that it had already.
	OnRepeat func(records int)
	// OnWarning, likewise, is told what the server said of a request that it took whole.
	OnWarning func(message string)

	endpoint     string
	token        string
	http         *http.Client
	maxBodyBytes int
	retryLimit   time.Duration
}

// New makes a client for host:port, or for the URL under which /v1/traces and its siblings lie.
// The token may be empty.
func New(endpoint, token string) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	// Shorter than the Collector's minute, so that no request races with the server closing its connection.
	transport.IdleConnTimeout = 30 * time.Second
	return &Client{
		endpoint: endpoint,
		token:    token,
		http: &http.Client{
			Transport: transport,
			Timeout:   attemptTimeout,
			// Following a redirect can turn the POST into a GET, whose success would mean nothing.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		maxBodyBytes: maxBodyBytes,
		retryLimit:   retryLimit,
	}
}

// PartialError reports that the server did not take all of a request's records.
type PartialError struct {
	// Accepted and Rejected count those that it took, and those that it never will. Any others were not delivered.
	Accepted, Rejected int
	// Err is why the sending stopped, or else the reason for the first rejection.
	Err error
}

func (e *PartialError) Error() string { return e.Err.Error() }

func (e *PartialError) Unwrap() error { return e.Err }

// Accepted is how many of its records a request delivered although Send returned err.
func Accepted(err error) int {
	if partial, ok := errors.AsType[*PartialError](err); ok {
		return partial.Accepted
	}
	return 0
}

// Rejected is how many of its records the server turned down, each for a fault of its own, when Send returned err.
func Rejected(err error) int {
	if partial, ok := errors.AsType[*PartialError](err); ok {
		return partial.Rejected
	}
	return 0
}

// Send returns nil once the server has acknowledged every record. A request that is too large goes
// in parts. The request is not changed.
func (c *Client) Send(ctx context.Context, request otlpdata.Request) error {
	body, err := request.MarshalProto()
	if err != nil {
		return err
	}
	divisible := request.Records() > 1
	if len(body) > c.maxBodyBytes && divisible {
		return c.sendHalves(ctx, request)
	}
	err = c.retry(ctx, func() error { return c.post(ctx, request, body) })
	if refusal, ok := errors.AsType[*StatusError](err); ok && refusal.tooLarge() {
		if divisible {
			return c.sendHalves(ctx, request)
		}
		err = errs.TooLarge.Errorf("a single record of %s is too large: %w", humanize.IBytes(uint64(len(body))), err)
		return &PartialError{Rejected: request.Records(), Err: err}
	}
	return err
}

// sendHalves goes on after a rejection, which says nothing of the other records.
func (c *Client) sendHalves(ctx context.Context, request otlpdata.Request) error {
	records := request.Records()
	var total PartialError
	for _, bounds := range [][2]int{{0, records / 2}, {records / 2, records}} {
		size := bounds[1] - bounds[0]
		err := c.Send(ctx, request.Slice(bounds[0], bounds[1]))
		if err == nil {
			total.Accepted += size
			continue
		}
		total.Accepted += Accepted(err)
		total.Rejected += Rejected(err)
		if Accepted(err)+Rejected(err) < size {
			total.Err = err
			break
		}
		total.Err = cmp.Or(total.Err, err)
	}
	if total.Err == nil {
		return nil
	}
	return &total
}

// retry repeats a request only after an answer that asks for it. After a lost connection
// the server may hold the records already, and it cannot know every repeat: some logs would be stored twice.
func (c *Client) retry(ctx context.Context, post func() error) error {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval = 100 * time.Millisecond
	delays.MaxInterval = 10 * time.Second

	var last error
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		last = post()
		refusal, ok := errors.AsType[*StatusError](last)
		switch {
		case !ok || !refusal.retryable():
			return struct{}{}, backoff.Permanent(last)
		case refusal.RetryAfter > 0:
			return struct{}{}, &backoff.RetryAfterError{Duration: refusal.RetryAfter}
		}
		return struct{}{}, last
	}, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(c.retryLimit), backoff.WithNotify(func(_ error, wait time.Duration) {
		if c.OnRetry != nil {
			c.OnRetry(last, wait)
		}
	}))
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if refusal, ok := errors.AsType[*StatusError](last); ok && refusal.retryable() {
		return fmt.Errorf("not accepted within %s: %w", c.retryLimit, last)
	}
	return last
}

func (c *Client) post(ctx context.Context, request otlpdata.Request, body []byte) error {
	header := http.Header{"Content-Type": {protobufType}}
	if c.OnRepeat != nil {
		header.Set(RepeatHeader, "report")
	}
	response, err := c.do(ctx, "/v1/"+request.Signal.String(), body, header)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if c.OnRepeat != nil && response.Header.Get(RepeatHeader) == "true" {
		c.OnRepeat(request.Records())
	}
	return c.checkResponse(response, request)
}

// do posts once, and adds the token to the header.
func (c *Client) do(ctx context.Context, path string, body []byte, header http.Header) (*http.Response, error) {
	target, err := urlOf(c.endpoint, path)
	if err != nil {
		return nil, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	post.Header = header
	if c.token != "" {
		post.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(post)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, errs.TryAgain.Errorf("nothing is listening at %s; is Tarn running?", target.Host)
	}
	if err != nil {
		return nil, errs.TryAgain.Errorf("no OTLP/HTTP answer from %s: %w", target.Host, errors.Unwrap(err))
	}
	return response, nil
}

func urlOf(endpoint, path string) (*url.URL, error) {
	withScheme := endpoint
	if !strings.Contains(endpoint, "://") {
		withScheme = "http://" + endpoint
	}
	base, err := url.Parse(withScheme)
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, errs.BadInput.Errorf("the endpoint %q is neither host:port nor an http or https URL", endpoint)
	}
	return base.JoinPath(path), nil
}
