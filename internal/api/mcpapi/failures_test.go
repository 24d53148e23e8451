package mcpapi

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tarnhq/tarn/internal/ai/tools"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/monitor/alert"
)

func TestEveryKindHasACode(t *testing.T) {
	for _, kind := range errs.Kinds() {
		require.NotEmpty(t, failures[kind].Code, kind.String())
	}
}

func TestAnOutageIsAFailedResultThatCanBeRetried(t *testing.T) {
	handler := Handler(&tools.Toolbox{
		Timeout: time.Minute,
		Explain: error.Error,
		Alerts:  func() (*alert.Service, error) { return nil, errs.TryAgain.Errorf("the database is down") },
	}, "test")
	call := func(tool string) gjson.Result {
		body := `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "` + tool + `", "arguments": {}}}`
		request := httptest.NewRequestWithContext(access.With(t.Context(), access.Local()), http.MethodPost, Path, strings.NewReader(body))
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "application/json, text/event-stream")
		reply := httptest.NewRecorder()
		handler(reply, request)
		require.Equal(t, http.StatusOK, reply.Code, reply.Body.String())
		return gjson.Get(reply.Body.String(), "result")
	}

	failed := call("list_alerts")
	require.True(t, failed.Get("isError").Bool())
	require.Equal(t, "the database is down", failed.Get("content.0.text").String())
	require.JSONEq(t, `{"code": "unavailable", "retryable": true}`, failed.Get("_meta.tarn/error").Raw)

	answered := call("get_schema")
	require.Contains(t, answered.Get("content.0.text").String(), "spans")
	require.False(t, answered.Get("isError").Bool())
	require.False(t, answered.Get("_meta.tarn/error").Exists())
}
