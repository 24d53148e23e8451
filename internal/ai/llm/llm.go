// Package llm is what the assistant asks of a model, in no provider's terms.
package llm

import "context"

// Model is safe for concurrent use.
type Model interface {
	// Reply passes on its text as it comes. An error is fit to show to the user, and comes with the tokens that were used.
	Reply(ctx context.Context, request Request, onText func(string)) (Reply, error)
}

// Request is a whole conversation.
type Request struct {
	System   string
	Messages []Message
	Tools    []Tool
	// MustAnswer forbids calls. The tools are still described, since earlier messages name them.
	MustAnswer      bool
	MaxOutputTokens int64
}

// Tool describes one.
type Tool struct {
	Name, Description string
	Schema            map[string]any
}

// Message is the user's, or the model's with the results of its calls.
type Message struct {
	FromUser bool
	Text     string
	Thoughts []Thought
	Calls    []Call
}

// Thought is reasoning that a provider wants back unchanged, along with the results of the calls that it led to.
type Thought struct {
	Text      string `json:"text,omitempty"`
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
}

// Call is a use of a tool. In a Reply, its id may be empty and its arguments any text. In a Request, they are a JSON object.
type Call struct {
	ID, Tool, Arguments string
	Result              string
	Failed              bool
}

// Reply is the model's next message.
type Reply struct {
	Thoughts []Thought
	Calls    []Call
	// Tokens counts both the request and the reply. It is 0 if the provider does not say.
	Tokens int64
	// Cut says that the reply reached a limit, and Refused that the provider withheld the rest.
	Cut, Refused bool
}
