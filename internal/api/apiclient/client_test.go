package apiclient_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/api/apiclient"
	"github.com/tarnhq/tarn/internal/base/errs"
)

func clientOf(t *testing.T, status int, body string) apiclient.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return apiclient.Client{Endpoint: server.URL}
}

func TestAProxysReplyIsQuoted(t *testing.T) {
	err := clientOf(t, http.StatusServiceUnavailable, "no healthy upstream").Get(t.Context(), "/", nil)
	require.ErrorContains(t, err, "answered 503 Service Unavailable: no healthy upstream")
	require.Equal(t, errs.TryAgain, errs.KindOf(err))
}

func TestAProblemEndsAStreamWithItsKindAndPrintableText(t *testing.T) {
	const stream = "id: 1\ndata: first\n\nevent: problem\ndata: {\"status\":503,\"detail\":\"down \\u001b[2J\"}\n\n"
	var seen []string
	err := clientOf(t, http.StatusOK, stream).Follow(t.Context(), "/", io.Discard, func(data []byte) error {
		seen = append(seen, string(data))
		return nil
	})
	require.Equal(t, []string{"first"}, seen)
	require.Equal(t, errs.TryAgain, errs.KindOf(err))
	require.ErrorContains(t, err, "down")
	require.NotContains(t, err.Error(), "\x1b")
}
