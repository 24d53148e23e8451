package tarntest

import (
	"encoding/json"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// Agent is the official SDK's client, connected to a server.
type Agent struct {
	Session *mcp.ClientSession

	s *Server
}

// RoundTrip sends the caller's headers with another client's request.
func (c *Caller) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, values := range c.Header {
		request.Header[name] = values
	}
	return c.Client.Do(request)
}

// Agent connects over Streamable HTTP.
func (c *Caller) Agent() *Agent {
	return c.s.connect(&mcp.StreamableClientTransport{Endpoint: c.API + "/mcp", HTTPClient: &http.Client{Transport: c}})
}

// StdioAgent starts tarn mcp, with some more variables.
func (s *Server) StdioAgent(env ...string) *Agent {
	command := s.Command(s.t.Context(), "mcp")
	command.Env = append(command.Env, env...)
	return s.connect(&mcp.CommandTransport{Command: command})
}

func (s *Server) connect(transport mcp.Transport) *Agent {
	s.t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(s.t.Context(), transport, nil)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = session.Close() })
	return &Agent{session, s}
}

// Try calls a tool with some JSON, and returns its text.
func (a *Agent) Try(tool, arguments string) (text string, failed bool) {
	t := a.s.t
	t.Helper()
	result, err := a.Session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	require.NoError(t, err, "%s %s", tool, arguments)
	whole, err := json.Marshal(result)
	require.NoError(t, err)
	require.Less(t, len(whole), 16_000, "the size of %s %s", tool, arguments)
	require.Len(t, result.Content, 1)
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

// Call is Try for a call that must succeed.
func (a *Agent) Call(tool, arguments string) gjson.Result {
	a.s.t.Helper()
	text, failed := a.Try(tool, arguments)
	require.False(a.s.t, failed, "%s %s: %s", tool, arguments, text)
	require.True(a.s.t, json.Valid([]byte(text)), text)
	return gjson.Parse(text)
}

// Fail is Try for a call that must fail.
func (a *Agent) Fail(tool, arguments string) string {
	a.s.t.Helper()
	text, failed := a.Try(tool, arguments)
	require.True(a.s.t, failed, "%s %s: %s", tool, arguments, text)
	return text
}

// Tools lists what the server offers, by name.
func (a *Agent) Tools() map[string]*mcp.Tool {
	a.s.t.Helper()
	listed, err := a.Session.ListTools(a.s.t.Context(), nil)
	require.NoError(a.s.t, err)
	tools := map[string]*mcp.Tool{}
	for _, tool := range listed.Tools {
		tools[tool.Name] = tool
	}
	return tools
}
