package mcpapi

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// failureKey is where the _meta of a failed call has its failure.
const failureKey = "tarn/error"

// failure is MCP's stand-in for a status. The protocol reports a tool's failure as a result, in
// an HTTP reply that succeeds, so that the model reads why. This tells the client's program too.
type failure struct {
	Code string `json:"code"`
	// Retryable says that the same call can succeed later.
	Retryable bool `json:"retryable"`
}

// failures is the one place where MCP gives a kind of error its code.
var failures = map[errs.Kind]failure{
	errs.Internal:        {Code: "internal"},
	errs.BadInput:        {Code: "bad_input"},
	errs.Unauthenticated: {Code: "unauthenticated"},
	errs.Forbidden:       {Code: "forbidden"},
	errs.NotFound:        {Code: "not_found"},
	errs.Conflict:        {Code: "conflict"},
	errs.TooLarge:        {Code: "too_large"},
	errs.Throttled:       {Code: "throttled", Retryable: true},
	errs.TryAgain:        {Code: "unavailable", Retryable: true},
	errs.Damaged:         {Code: "damaged"},
	errs.TimedOut:        {Code: "timed_out"},
	errs.Canceled:        {Code: "canceled"},
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func failedResult(kind errs.Kind, text string) *mcp.CallToolResult {
	result := textResult(text)
	result.IsError = true
	result.Meta = mcp.Meta{failureKey: failures[kind]}
	return result
}
