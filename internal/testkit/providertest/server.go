// Package providertest is a local server that speaks a provider's wire format, and says what a test tells it to.
package providertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

// Call is a use of a tool. Its arguments are sent as they are, in pieces.
type Call struct{ ID, Tool, Arguments string }

// Ending is how a stream fails after its text and calls.
type Ending int

// The endings.
const (
	// Finish is a whole answer, and Limit one that reached max_tokens.
	Finish Ending = iota
	Limit
	// Break drops the connection, and Close ends the reply properly but early.
	Break
	Close
	// Overload is an error event.
	Overload
	// Hang sends no more, until the client leaves.
	Hang
)

// Reply is what the server does with one request.
type Reply struct {
	// Status, if set, makes it an error that quotes the key, as real ones may.
	Status int
	// Thought is sent only by Anthropic.
	Thought string
	Text    []string
	Calls   []Call
	Ending  Ending
	// Tokens is the input that it reports; by default 100.
	Tokens int
	// Gate, if set, holds back all but the first text until it is closed.
	Gate chan struct{}
}

// Request is what a client sent, in the same terms for both formats.
type Request struct {
	Header http.Header
	Body   string
	Tools  []string
	// Said is the text of each message, and Results that of each call's result, by its id.
	Said       []string
	Results    map[string]string
	MustAnswer bool
	// Left is closed when the request has ended.
	Left <-chan struct{}
}

// format is one provider's wire format.
type format interface {
	path() string
	// read fails where the provider would refuse the request.
	read(body gjson.Result, into *Request) error
	begin(*stream, Reply)
	text(*stream, string)
	calls(*stream, []Call)
	end(*stream, Reply)
	problem(message string) object
}

// Server is safe for concurrent use.
type Server struct {
	// BaseURL is as in the configuration.
	BaseURL string

	t        testing.TB
	format   format
	mu       sync.Mutex
	replies  []Reply
	requests []Request
}

// Start serves the format of anthropic or openai on loopback, until the test ends.
func Start(t testing.TB, provider string) *Server {
	s := &Server{t: t, format: map[string]format{"anthropic": anthropic{}, "openai": openAI{}}[provider]}
	server := httptest.NewServer(s)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.BaseURL = server.URL + map[string]string{"openai": "/v1"}[provider]
	return s
}

// Script sets the next replies, and forgets earlier requests.
func (s *Server) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies, s.requests = replies, nil
}

// Requests are those since the last Script.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) take(request Request) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	if !assert.NotEmpty(s.t, s.replies, "a request came after the script's end") {
		return Reply{Status: http.StatusBadRequest}
	}
	reply := s.replies[0]
	s.replies, reply.Tokens = s.replies[1:], cmp.Or(reply.Tokens, 100)
	return reply
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil { // the client left while it was sending
		return
	}
	request := Request{Header: r.Header, Body: string(body), Results: map[string]string{}, Left: r.Context().Done()}
	assert.Equal(s.t, "POST "+s.format.path(), r.Method+" "+r.URL.Path)
	assert.True(s.t, json.Valid(body) && gjson.GetBytes(body, "stream").Bool(), "it is not JSON that asks for a stream")
	assert.NoError(s.t, s.format.read(gjson.ParseBytes(body), &request))
	reply := s.take(request)
	if reply.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After-Ms", "1")
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(reply.Status)
		_ = json.NewEncoder(w).Encode(s.format.problem("no luck for " + r.Header.Get("Authorization")))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	out := &stream{w: w}
	s.format.begin(out, reply)
	for _, text := range reply.Text {
		s.format.text(out, text)
		if reply.Gate != nil {
			select {
			case <-reply.Gate:
			case <-request.Left:
			}
		}
	}
	s.format.calls(out, reply.Calls)
	switch reply.Ending {
	case Finish, Limit:
		s.format.end(out, reply)
	case Break:
		panic(http.ErrAbortHandler)
	case Overload:
		out.send(s.format.problem("Overloaded"))
	case Hang:
		<-request.Left
	}
}

type object = map[string]any

type stream struct {
	w http.ResponseWriter
	// block is the index of Anthropic's open content block.
	block int
}

// send names an event by its type, if it has one, as Anthropic does.
func (s *stream) send(event object) {
	if name, named := event["type"]; named {
		_, _ = fmt.Fprintf(s.w, "event: %s\n", name)
	}
	data, _ := json.Marshal(event) // it has only plain values
	_, _ = fmt.Fprintf(s.w, "data: %s\n\n", data)
	_ = http.NewResponseController(s.w).Flush()
}

func halves(text string) []string { return []string{text[:len(text)/2], text[len(text)/2:]} }

// unanswered holds the calls of the last assistant message, each of which needs one result before anything else is said.
type unanswered struct {
	open []string
	used map[string]bool
}

func (u *unanswered) call(id string, arguments gjson.Result) error {
	if id == "" || u.used[id] || !arguments.IsObject() || !json.Valid([]byte(arguments.Raw)) {
		return fmt.Errorf("the call %q needs an id of its own, and an object in place of %s", id, arguments.Raw)
	}
	u.open, u.used[id] = append(u.open, id), true
	return nil
}

func (u *unanswered) result(id, text string, into *Request) error {
	at := slices.Index(u.open, id)
	if at < 0 || text == "" {
		return fmt.Errorf("the result %q is empty, or answers no call", id)
	}
	u.open, into.Results[id] = slices.Delete(u.open, at, at+1), text
	return nil
}

func (u *unanswered) none() error {
	if len(u.open) > 0 {
		return fmt.Errorf("the calls %v have no results", u.open)
	}
	return nil
}

// reason picks a provider's word for why the model stopped.
func (r Reply) reason(answered, called, cut string) string {
	switch {
	case r.Ending == Limit:
		return cut
	case len(r.Calls) > 0:
		return called
	}
	return answered
}
