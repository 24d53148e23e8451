package provider

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/ai/llm"
)

func TestCallsThatShareAnIndexStayApart(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, call := range []string{`"id":"a","function":{"name":"one","arguments":"{"}`, `"id":"a","function":{"name":"one","arguments":"}"}`, `"id":"b","function":{"name":"two","arguments":"{}"}`} {
			_, _ = fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"tool_calls\":[{%s}]}}]}\n\n", call)
		}
		_, _ = fmt.Fprint(w, "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\n")
	}))
	defer server.Close()
	reply, err := New(Settings{Provider: OpenAI, Model: "local", BaseURL: server.URL}).Reply(t.Context(), llm.Request{}, func(string) {})
	require.NoError(t, err)
	require.Equal(t, []llm.Call{{ID: "a", Tool: "one", Arguments: "{}"}, {ID: "b", Tool: "two", Arguments: "{}"}}, reply.Calls)
}

// It only builds the requests.
func TestEachServerGetsTheLimitThatItKnows(t *testing.T) {
	for baseURL, isOfficial := range map[string]bool{"": true, "https://eu.api.openai.com/v1": true, "http://127.0.0.1:11434/v1": false} {
		params := newOpenAI(Settings{BaseURL: baseURL}).params(llm.Request{MaxOutputTokens: 1})
		require.Equal(t, isOfficial, params.MaxCompletionTokens.Valid(), baseURL)
		require.Equal(t, !isOfficial, params.MaxTokens.Valid(), baseURL)
	}
}
