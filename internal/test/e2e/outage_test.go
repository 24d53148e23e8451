package e2e

import (
	"net/http"
	"net/url"

	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

// requireUnavailable asks each protocol for the spans or the metrics of the last three hours, and requires a 503 that gives a cause.
func requireUnavailable(caller *tarntest.Caller, cause string) {
	promQL := url.QueryEscape(`last_over_time(target_info[3h])`)
	for _, call := range []string{
		tarntest.Query("SELECT count(DISTINCT name) FROM spans"),
		"GET /api/v1/traces?from=now-3h",
		"GET /api/v1/metrics/query?query=" + promQL,
		"GET /prometheus/api/v1/query?query=" + promQL,
		"GET /jaeger/api/traces?service=checkout&lookback=3h",
	} {
		caller.Expect(call, http.StatusServiceUnavailable, cause)
	}
}
