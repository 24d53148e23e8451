package queryextension

import (
	"net/http"
	"time"
)

// dropStalledReaders gives each write of a reply a deadline, unless its route has set one.
// The server's own would count from the request, and so cut off a backup or a stream.
func dropStalledReaders(routes http.Handler, timeout time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := &timedReply{ResponseWriter: w, control: http.NewResponseController(w), timeout: timeout}
		routes.ServeHTTP(reply, r)
		_ = reply.control.SetWriteDeadline(time.Now().Add(timeout)) // for what the server still has to send
	})
}

// timedReply is a ResponseWriter whose writes fail if the client takes nothing for the timeout. Like any, it is for one goroutine at a time.
type timedReply struct {
	http.ResponseWriter
	control     *http.ResponseController
	timeout     time.Duration
	hasDeadline bool
}

func (t *timedReply) timed(write func() error) error {
	if !t.hasDeadline {
		_ = t.control.SetWriteDeadline(time.Now().Add(t.timeout))
		defer func() { _ = t.control.SetWriteDeadline(time.Time{}) }() // HTTP/2 ends even an idle stream at its deadline
	}
	return write()
}

func (t *timedReply) Write(content []byte) (n int, err error) {
	err = t.timed(func() (err error) {
		n, err = t.ResponseWriter.Write(content)
		return err
	})
	return n, err
}

// The rest is what http.ResponseController and http.Flusher look for.

func (t *timedReply) SetWriteDeadline(deadline time.Time) error {
	t.hasDeadline = !deadline.IsZero()
	return t.control.SetWriteDeadline(deadline)
}

func (t *timedReply) FlushError() error           { return t.timed(t.control.Flush) }
func (t *timedReply) Flush()                      { _ = t.FlushError() }
func (t *timedReply) Unwrap() http.ResponseWriter { return t.ResponseWriter }
