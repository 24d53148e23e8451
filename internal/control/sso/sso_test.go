package sso

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
)

func TestAProviderThatIsDownIsAnOutageThatPasses(t *testing.T) {
	var up atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"issuer": "http://%s", "authorization_endpoint": "http://%[1]s/authorize"}`, r.Host)
	}))
	defer server.Close()
	provider := &Provider{Issuer: server.URL, ClientID: "tarn"}

	_, _, err := provider.Begin(t.Context(), server.URL+"/callback")
	require.Equal(t, errs.TryAgain, errs.KindOf(err))

	up.Store(true)
	page, attempt, err := provider.Begin(t.Context(), server.URL+"/callback")
	require.NoError(t, err)
	require.Contains(t, page, server.URL+"/authorize?")
	require.Contains(t, page, "state="+attempt.State)
	require.NotContains(t, page, attempt.Verifier)
}
