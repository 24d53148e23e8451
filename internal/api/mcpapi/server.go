// Package mcpapi offers the tools for models over the Model Context Protocol.
package mcpapi

import (
	"context"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tarnhq/tarn/internal/ai/tools"
)

// Path is where the handler is served.
const Path = "/mcp"

func newServer(version string) *mcp.Server {
	return mcp.NewServer(&mcp.Implementation{Name: "tarn", Title: "Tarn", Version: version}, &mcp.ServerOptions{
		Instructions: tools.Guide, Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
		// The list of tools depends on the caller's role.
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
	})
}

// requestKey holds the HTTP request's context. The SDK passes on its values, but not always its end.
type requestKey struct{}

// Handler serves Streamable HTTP to the caller in each request's context. It keeps no sessions, so
// every request shows its own credentials, and any node can answer it.
func Handler(toolbox *tools.Toolbox, version string) http.HandlerFunc {
	server := newServer(version)
	for _, tool := range tools.Tools() {
		server.AddTool(&mcp.Tool{
			Name: tool.Name, Title: tool.Title, Description: tool.Description, InputSchema: tool.Schema,
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: !tool.Writes(), IdempotentHint: !tool.Writes(), DestructiveHint: new(false), OpenWorldHint: new(false)},
		}, func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			stopWatching := context.AfterFunc(ctx.Value(requestKey{}).(context.Context), cancel)
			defer stopWatching()
			result := toolbox.Call(ctx, tool.Name, call.Params.Arguments)
			if result.Failed {
				return failedResult(result.Kind, result.Text), nil
			}
			return textResult(result.Text), nil
		})
	}
	server.AddReceivingMiddleware(hideForbidden)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true,
		// The API checks Host on every route, and knows allowed_hosts and login. The SDK's check would refuse a proxy on this machine.
		DisableLocalhostProtection: true,
	})
	return func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), requestKey{}, r.Context())))
	}
}

// hideForbidden lists only what the caller may use. A call of another tool is still told which role it needs.
func hideForbidden(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if listed, isList := result.(*mcp.ListToolsResult); isList && err == nil {
			listed.Tools = slices.DeleteFunc(listed.Tools, func(tool *mcp.Tool) bool {
				_, refused := tools.Find(ctx, tool.Name)
				return refused != nil
			})
		}
		return result, err
	}
}
