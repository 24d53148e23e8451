package admission

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"path"
	"strings"
	"time"

	"google.golang.org/grpc/status"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// firstRead is what a request holds before it has sent anything.
const firstRead = 16 << 10

// Handler wraps the handler of an OTLP receiver, which gets a refusal as the error of its first
// read, and so words it in the sender's own encoding.
func (l *Limiter) Handler(receiver http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := claim{limiter: l}
		defer c.release()
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(l.timeout)) // without it, the receiver's own read_timeout is left
		body, err := c.read(r.Body, r.ContentLength)
		if err == nil {
			err = c.admit(r, body)
		} else if _, refused := status.FromError(err); refused {
			_, _ = io.Copy(io.Discard, r.Body) // or the sender may see a broken connection, and not the reason
		}
		r.Body = &admitted{*bytes.NewReader(body), err}
		receiver.ServeHTTP(reportRepeat(w, r))
		recycle(body)
	})
}

// read pays for bytes as they come, so a sender that stalls holds little. It trusts the size that
// a header promises, which spares copying, only while most of the budget would stay free.
func (c *claim) read(from io.Reader, promised int64) (body []byte, _ error) {
	const promisedShare = 8
	for {
		room := max(firstRead, len(body)/2)
		if len(body) == 0 && promised < c.limiter.maxBytes && c.growWithin(promised+1, promisedShare) {
			room = int(promised) + 1 // to see the end
		} else if err := c.growTo(2 * int64(len(body)+room)); err != nil { // growing needs the old and the new at once
			return nil, err
		}
		body = withRoom(body, room)
		for end := len(body) + room; len(body) < end; {
			n, err := from.Read(body[len(body):end])
			body = body[:len(body)+n]
			switch {
			case errors.Is(err, io.EOF):
				return body, nil
			case errors.Is(err, os.ErrDeadlineExceeded):
				return nil, c.limiter.tooSlow()
			case err != nil:
				return nil, err
			}
		}
	}
}

func (c *claim) admit(r *http.Request, body []byte) error {
	mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	if strings.Contains(strings.ToLower(mediaType), "json") {
		cost, err := jsonCost(body)
		if err != nil {
			return c.limiter.refuse("too_deep", err)
		}
		return c.growTo(cost)
	}
	if signal, err := otlpdata.ParseSignal(path.Base(r.URL.Path)); err == nil {
		return c.payFor(body, signal)
	}
	// The receiver has been given paths of its own.
	return c.payFor(body, otlpdata.Traces, otlpdata.Logs, otlpdata.Metrics)
}

// admitted is a body that has been read, or the reason why not.
type admitted struct {
	content bytes.Reader
	refusal error
}

func (a *admitted) Read(into []byte) (int, error) {
	if a.refusal != nil {
		return 0, a.refusal
	}
	return a.content.Read(into)
}

func (*admitted) Close() error { return nil }
