package mcpapi

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tarnhq/tarn/internal/api/apiclient"
	"github.com/tarnhq/tarn/internal/base/errs"
)

// Relay serves standard input and output until they close, with the tools of a running Tarn. It
// connects anew for each request, so it can start before that Tarn and outlive its restarts.
func Relay(ctx context.Context, api apiclient.Client, version string) error {
	server := newServer(version)
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			switch request := request.(type) {
			case *mcp.ListToolsRequest:
				return ask(ctx, api, version, func(tarn *mcp.ClientSession) (mcp.Result, error) { return tarn.ListTools(ctx, nil) })
			case *mcp.CallToolRequest:
				result, err := ask(ctx, api, version, func(tarn *mcp.ClientSession) (mcp.Result, error) {
					call := &mcp.CallToolParams{Name: request.Params.Name}
					if len(request.Params.Arguments) > 0 {
						call.Arguments = request.Params.Arguments
					}
					return tarn.CallTool(ctx, call)
				})
				if err != nil { // as a result, the model reads it and can tell the user
					return failedResult(errs.KindOf(err), err.Error()), nil
				}
				return result, nil
			}
			return next(ctx, method, request)
		}
	})
	return server.Run(ctx, &mcp.StdioTransport{})
}

func ask(ctx context.Context, api apiclient.Client, version string, question func(*mcp.ClientSession) (mcp.Result, error)) (mcp.Result, error) {
	tarn, err := mcp.NewClient(&mcp.Implementation{Name: "tarn mcp", Version: version}, nil).Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint: api.URL(Path), HTTPClient: &http.Client{Transport: api}, DisableStandaloneSSE: true, MaxRetries: -1,
	}, nil)
	if err != nil {
		return nil, unwrapTransport(err)
	}
	defer tarn.Close()
	result, err := question(tarn)
	if err != nil {
		return nil, unwrapTransport(err)
	}
	return result, nil
}

// unwrapTransport takes Tarn's own words out of the SDK's wrapping.
func unwrapTransport(err error) error {
	if failed, found := errors.AsType[*url.Error](err); found {
		return failed.Err
	}
	return err
}
