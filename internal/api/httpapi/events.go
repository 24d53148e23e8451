package httpapi

import (
	"net/http"
	"time"
)

const (
	eventStream = "text/event-stream"
	// heartbeatInterval is well within the idle time of most proxies.
	heartbeatInterval = 15 * time.Second
)

// beginEvents makes a reply a stream of server-sent events. Its function reports whether the client is still there.
func (s *server) beginEvents(w http.ResponseWriter) (send func(events []byte) bool) {
	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(w)
	return func(events []byte) bool {
		_ = control.SetWriteDeadline(time.Now().Add(s.Timeout)) // a client that stops reading is dropped
		defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
		_, err := w.Write(events)
		return err == nil && control.Flush() == nil
	}
}
