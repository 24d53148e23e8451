package provider

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/ai/llm"
	"github.com/tarnhq/tarn/internal/base/errs"
)

func TestAFailureHasAKindAndNeverTheKey(t *testing.T) {
	const key = "sk-hush"
	for status, want := range map[int]errs.Kind{
		http.StatusOK:                 errs.TryAgain, // the stream ends before the answer does
		http.StatusUnauthorized:       errs.Internal,
		http.StatusNotFound:           errs.Internal,
		http.StatusTooManyRequests:    errs.TryAgain,
		http.StatusServiceUnavailable: errs.TryAgain,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Should-Retry", "false")
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"error": {"message": "it was %s"}}`, key)
		}))
		defer server.Close()
		for _, name := range []string{Anthropic, OpenAI} {
			model := New(Settings{Provider: name, Model: "local", BaseURL: server.URL, Key: key})
			_, err := model.Reply(t.Context(), llm.Request{MaxOutputTokens: 1}, func(string) {})
			require.Error(t, err)
			require.Equal(t, want, errs.KindOf(err), "%s, %d: %v", name, status, err)
			require.NotContains(t, err.Error(), key)
		}
	}
}
