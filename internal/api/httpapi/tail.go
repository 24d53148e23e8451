package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/query/explore"
)

const tailPoll = 200 * time.Millisecond

type tailInput struct {
	explore.TailRequest
	LastEventID string `header:"Last-Event-ID" doc:"As a browser sends when it reconnects. It wins over after"`
}

// Huma's helper for events is not used: it sends its 200 before a bad filter can be refused.
func (s *server) registerTail() {
	log := s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[explore.Log](), true, "")
	register(s, access.View, huma.Operation{
		OperationID: "tailLogs", Method: http.MethodGet, Path: TailPath, Summary: "Logs as they arrive", RejectUnknownQueryParameters: true,
		Responses: map[string]*huma.Response{"200": {
			Description: "Server-sent events: a message for each log, and an event named problem if the stream must end",
			Content:     map[string]*huma.MediaType{eventStream: {Schema: log}},
		}},
	}, func(ctx context.Context, in *tailInput) (*huma.StreamResponse, error) {
		in.After = cmp.Or(in.LastEventID, in.After)
		tail, err := s.explorer(ctx).NewTail(ctx, in.TailRequest)
		if err != nil {
			return nil, err
		}
		return &huma.StreamResponse{Body: func(reply huma.Context) {
			_, w := humago.Unwrap(reply)
			s.streamTail(ctx, w, tail)
		}}, nil
	})
}

func (s *server) streamTail(ctx context.Context, w http.ResponseWriter, tail *explore.Tail) {
	send := s.beginEvents(w)
	var lastSent time.Time
	for {
		var events []byte
		// An id with no data is no event, but it moves the place from which a browser resumes.
		if time.Since(lastSent) > heartbeatInterval {
			lastSent = time.Now()
			if !send(fmt.Appendf(nil, "id: %d\n\n", tail.After)) {
				return
			}
		}
		query, cancel := context.WithTimeout(ctx, s.Timeout)
		logs, more, err := tail.Next(query)
		cancel()
		if err != nil && ctx.Err() == nil {
			text, _ := json.Marshal(s.problemFor(err))
			send(fmt.Appendf(nil, "event: problem\ndata: %s\n\n", text))
		}
		for _, log := range logs {
			text, _ := json.Marshal(log) // its JSON is the lake's own, which is valid
			events = fmt.Appendf(events, "id: %d\ndata: %s\n\n", log.IngestID, text)
		}
		if err != nil || len(events) > 0 && !send(events) {
			return
		}
		if !more {
			select {
			case <-ctx.Done():
				return
			case <-time.After(tailPoll):
			}
		}
	}
}
