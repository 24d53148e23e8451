package otlpsend

import (
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

const (
	maxResponseBytes = 64 << 10
	maxMessageBytes  = 1000
)

// StatusError is a server's refusal of a request.
type StatusError struct {
	Host string
	Code int
	// Message is the server's explanation, made safe for a terminal.
	Message string
	// RetryAfter is zero if the server named no delay.
	RetryAfter time.Duration
}

func (e *StatusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", e.Host, e.Code, http.StatusText(e.Code)))
	if e.Message != "" {
		text += ": " + e.Message
	}
	switch e.Code {
	case http.StatusUnauthorized:
		text += " (check TARN_TOKEN)"
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		text += " (is this the OTLP/HTTP port, with a pipeline for the signal?)"
	}
	return text
}

func (e *StatusError) kind() errs.Kind {
	switch {
	case e.tooLarge():
		return errs.TooLarge
	case e.Code == http.StatusTooManyRequests:
		return errs.Throttled
	case e.retryable():
		return errs.TryAgain
	case e.Code == http.StatusUnauthorized:
		return errs.Unauthenticated
	case e.Code == http.StatusForbidden:
		return errs.Forbidden
	case e.Code < http.StatusInternalServerError:
		return errs.BadInput
	default:
		return errs.Internal
	}
}

func (e *StatusError) retryable() bool {
	switch e.Code {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// tooLarge also knows the Collector's receiver, which reports its body limit as a 400.
func (e *StatusError) tooLarge() bool {
	return e.Code == http.StatusRequestEntityTooLarge ||
		e.Code == http.StatusBadRequest && strings.Contains(e.Message, "request body too large")
}

func (c *Client) checkResponse(response *http.Response, request otlpdata.Request) error {
	// The status decides the outcome, so a body that is cut short costs only detail.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	host := response.Request.URL.Host
	switch {
	case response.StatusCode/100 != 2:
		return refusalOf(response, body)
	case mediaType == "text/html":
		return errs.BadInput.Errorf("%s answered with a web page; is this the OTLP/HTTP port?", host)
	case mediaType == protobufType:
		return c.partialSuccess(host, body, request.Records())
	}
	return nil
}

func refusalOf(response *http.Response, body []byte) error {
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	refusal := &StatusError{
		Host:       response.Request.URL.Host,
		Code:       response.StatusCode,
		Message:    printable.Excerpt(explanation(mediaType, body), maxMessageBytes),
		RetryAfter: retryAfter(response.Header.Get("Retry-After")),
	}
	return &errs.Error{Kind: refusal.kind(), Cause: refusal, RetryAfter: refusal.RetryAfter}
}

// explanation reads the rpc Status that OTLP prescribes, or the plain text of a proxy or an authenticator.
func explanation(mediaType string, body []byte) string {
	var decoded status.Status
	switch {
	case mediaType == protobufType && proto.Unmarshal(body, &decoded) == nil,
		mediaType == "application/json" && protojson.Unmarshal(body, &decoded) == nil:
		return decoded.GetMessage()
	case mediaType == "text/html":
		return ""
	}
	return strings.TrimSpace(string(body))
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(0, time.Until(date))
	}
	return 0
}

func (c *Client) partialSuccess(host string, body []byte, records int) error {
	// The responses of all signals have one shape on the wire.
	response := ptraceotlp.NewExportResponse()
	if err := response.UnmarshalProto(body); err != nil {
		return fmt.Errorf("the answer from %s is not OTLP: %w", host, err)
	}
	rejected := min(records, int(response.PartialSuccess().RejectedSpans()))
	reason := printable.Excerpt(response.PartialSuccess().ErrorMessage(), maxMessageBytes)
	if rejected <= 0 {
		if reason != "" && c.OnWarning != nil {
			c.OnWarning(host + " says: " + reason)
		}
		return nil
	}
	return &PartialError{
		Accepted: records - rejected,
		Rejected: rejected,
		Err:      errs.BadInput.Errorf("%s rejected %d of %d records: %s", host, rejected, records, reason),
	}
}
