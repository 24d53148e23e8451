package httpapi

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/tarnhq/tarn/internal/ai/assistant"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
)

const assistantPath = "/api/v1/assistant"

// AssistantStatus says whether questions can be asked, and who would read them.
type AssistantStatus struct {
	Enabled    bool   `json:"enabled"`
	Provider   string `json:"provider,omitempty"`
	Model      string `json:"model,omitempty"`
	HasHistory bool   `json:"has_history" doc:"The caller has conversations, which can be read and deleted even while it is off"`
}

func (s *server) history() (assistant.History, error) {
	c, err := s.Control()
	if err != nil {
		return assistant.History{}, err
	}
	return assistant.History{DB: c.Store}, nil
}

// conversationRoute registers a route for the caller's own conversations, which a viewer may have too.
func conversationRoute[In, Out any](s *server, method, id, path, summary string, handle func(context.Context, assistant.History, *In) (Out, error)) {
	call(s, access.View, method, id, assistantPath+"/conversations"+path, summary, func(ctx context.Context, in *In) (out Out, err error) {
		history, err := s.history()
		if err != nil {
			return out, err
		}
		return handle(ctx, history, in)
	})
}

func (s *server) registerAssistant() {
	type history = assistant.History
	get(s, access.View, "getAssistant", assistantPath, "Whether the assistant is on", s.assistantStatus)
	conversationRoute(s, http.MethodGet, "listConversations", "", "The caller's conversations, the latest first", func(ctx context.Context, h history, _ *struct{}) ([]assistant.ConversationSummary, error) {
		return h.List(ctx)
	})
	conversationRoute(s, http.MethodGet, "getConversation", "/{id}", "One conversation, with its messages", func(ctx context.Context, h history, in *byID) (assistant.Conversation, error) {
		return h.Get(ctx, in.ID)
	})
	conversationRoute(s, http.MethodDelete, "deleteConversation", "/{id}", "Remove a conversation", func(ctx context.Context, h history, in *byID) (Done, error) {
		return Done{}, h.Delete(ctx, in.ID)
	})
	event := s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[assistant.TurnEvent](), true, "")
	register(s, access.View, huma.Operation{
		OperationID: "takeTurn", Method: http.MethodPost, Path: assistantPath + "/turns", Summary: "Ask a question, or decide on a proposed write",
		Responses: map[string]*huma.Response{"200": {
			Description: "Server-sent events. Closing the stream stops the answer", Content: map[string]*huma.MediaType{eventStream: {Schema: event}},
		}},
	}, s.takeTurn)
}

func (s *server) assistantStatus(ctx context.Context, _ *struct{}) (status AssistantStatus, err error) {
	if a := s.Assistant; a != nil {
		status = AssistantStatus{Enabled: true, Provider: a.Provider, Model: a.ModelName}
	}
	if history, noControl := s.history(); noControl == nil {
		var own []assistant.ConversationSummary
		own, err = history.List(ctx)
		status.HasHistory = len(own) > 0
	}
	return status, err
}

func (s *server) takeTurn(ctx context.Context, in *jsonBody[assistant.TurnRequest]) (*huma.StreamResponse, error) {
	if s.Assistant == nil {
		return nil, errs.Conflict.Errorf("the assistant is off; give the query extension an assistant with a provider and a model")
	}
	history, err := s.history()
	if err != nil {
		return nil, err
	}
	// Links are paths, so they work at any address, and the provider does not learn Tarn's.
	turn, err := s.Assistant.Begin(ctx, history, s.toolbox(""), in.Body)
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(reply huma.Context) {
		_, w := humago.Unwrap(reply)
		s.streamTurn(ctx, w, turn)
	}}, nil
}

func (s *server) streamTurn(ctx context.Context, w http.ResponseWriter, turn *assistant.Turn) {
	ctx, cancel := context.WithCancel(ctx)
	var heartbeat sync.WaitGroup
	defer heartbeat.Wait()
	defer cancel()
	var writing sync.Mutex
	stream := s.beginEvents(w)
	write := func(events []byte) {
		writing.Lock()
		defer writing.Unlock()
		if !stream(events) {
			cancel()
		}
	}
	heartbeat.Go(func() {
		ticks := time.Tick(heartbeatInterval)
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				write([]byte(":\n\n"))
			}
		}
	})
	send := func(event assistant.TurnEvent) {
		text, _ := json.Marshal(event) // it has only text, numbers and times
		write(fmt.Appendf(nil, "data: %s\n\n", text))
	}
	if err := turn.Run(ctx, send); err != nil {
		send(assistant.TurnEvent{Problem: "The answer could not be stored: " + s.explain(err)})
	}
}
