package assistant

import (
	"time"

	"github.com/tarnhq/tarn/internal/ai/llm"
)

// ConversationSummary names a conversation.
type ConversationSummary struct {
	ID      string    `json:"id"`
	Title   string    `json:"title"`
	Updated time.Time `json:"updated"`
}

// Conversation is one caller's, in one tenant.
type Conversation struct {
	ConversationSummary
	Messages []ChatMessage `json:"messages"`
}

// ChatMessage is a question, or one step of an answer.
type ChatMessage struct {
	Place    int        `json:"place" doc:"From 0"`
	Time     time.Time  `json:"time"`
	FromUser bool       `json:"from_user,omitempty"`
	Text     string     `json:"text,omitempty" doc:"The model's is Markdown, and untrusted"`
	Calls    []ToolCall `json:"calls,omitempty"`
	Notice   string     `json:"notice,omitempty" doc:"Tarn's own word on why the answer ended here"`
}

// CallState is how far a call has come.
type CallState string

// The states. A call stays Running if Tarn stopped during it.
const (
	Running  CallState = "running"
	Done     CallState = "done"
	Failed   CallState = "failed"
	Proposed CallState = "proposed"
	Declined CallState = "declined"
)

// ToolCall is a use of a tool.
type ToolCall struct {
	ID        string    `json:"id"`
	Tool      string    `json:"tool"`
	Title     string    `json:"title"`
	Arguments string    `json:"arguments" doc:"As the model wrote them, which may not be JSON"`
	State     CallState `json:"state" enum:"running,done,failed,proposed,declined" doc:"A proposed write waits for a decision"`
	Result    string    `json:"result,omitempty" doc:"What the model was told"`
	Link      string    `json:"link,omitempty" doc:"A path in the UI"`
}

// entry is a message as it is stored.
type entry struct {
	ChatMessage
	Thoughts []llm.Thought `json:"thoughts,omitempty"`
}
