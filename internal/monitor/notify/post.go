package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// client follows no redirect, which would take the secrets to an address that no administrator chose.
var client = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, ForceAttemptHTTP2: true, IdleConnTimeout: 30 * time.Second},
}

func postJSON(ctx context.Context, address string, headers map[string]string, payload any) error {
	body, err := json.Marshal(payload)
	if err != nil {
		return err
	}
	return post(ctx, address, headers, body)
}

func post(ctx context.Context, address string, headers map[string]string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return &Failure{Message: "the URL is not valid"}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Tarn")
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	reply, err := client.Do(request)
	if withURL, found := errors.AsType[*url.Error](err); found {
		err = withURL.Err
	}
	// net/http has two errors for a server that speaks another protocol. The one about a malformed reply quotes that reply,
	// which may be an internal service's. The other is for a server that speaks before it is asked, and explains nothing.
	if err != nil && (strings.Contains(err.Error(), "malformed") || strings.Contains(err.Error(), "readLoopPeekFailLocked: %!w(<nil>)")) {
		return &Failure{Message: "the answer was not HTTP"}
	}
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	_, _ = io.CopyN(io.Discard, reply.Body, 64<<10) // so that the connection can be used again
	return failureOf(reply)
}

// failureOf turns a status other than success into a Failure. It leaves out the reply's body, which may echo a secret, or be a page of some internal service.
func failureOf(reply *http.Response) error {
	failure := &Failure{Message: strings.TrimSpace(fmt.Sprintf("the answer was %d %s", reply.StatusCode, http.StatusText(reply.StatusCode)))}
	switch status := reply.StatusCode; {
	case status/100 == 2:
		return nil
	case status/100 == 3:
		failure.Message += ", and Tarn follows no redirect; give the channel the final URL"
	case status == http.StatusRequestEntityTooLarge, status == http.StatusUnprocessableEntity:
		// Others, 400 included, can come from a wrong key or address, which an administrator may yet mend.
		failure.Final = true
	}
	if seconds, err := strconv.ParseUint(reply.Header.Get("Retry-After"), 10, 16); err == nil {
		failure.RetryAfter = time.Duration(seconds) * time.Second
	}
	return failure
}
