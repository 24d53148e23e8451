package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

// checkUnavailable asks each protocol for the spans or the metrics of the last three hours, and makes any further calls.
// Each must get a 503 that gives a cause. They run together, since each waits for Tarn's retries.
func checkUnavailable(t *testing.T, s *tarntest.Server, cause string, further ...string) {
	promQL := url.QueryEscape(`last_over_time(target_info[3h])`)
	var calls sync.WaitGroup
	defer calls.Wait()
	for _, call := range append(further,
		tarntest.Query("SELECT count(DISTINCT name) FROM spans"),
		"GET /api/v1/traces?from=now-3h",
		"GET /api/v1/metrics/query?query="+promQL,
		"GET /prometheus/api/v1/query?query="+promQL,
		"GET /jaeger/api/traces?service=checkout&lookback=3h",
	) {
		calls.Go(func() {
			method, rest, _ := strings.Cut(call, " ")
			path, body, _ := strings.Cut(rest, " ")
			reply, err := tarntest.Do(method, "http://"+s.API+path, []byte(body), "Authorization", "Bearer "+s.Token)
			if assert.NoError(t, err, call) {
				assert.Equal(t, http.StatusServiceUnavailable, reply.Status, "%s: %s", call, reply.Body)
				assert.Contains(t, reply.Body, cause, call)
			}
		})
	}
}
