package receive

import (
	"net/http"
	"slices"

	"go.opentelemetry.io/collector/config/confighttp"

	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/ingest/senders"
)

// browserHeaders are those that an SDK in a browser sends.
var browserHeaders = []string{"Accept", "Authorization", "Content-Encoding", "Content-Type", "User-Agent", "X-Requested-With"}

// completeCORS makes an allowed origin all that a page needs. By the Collector's defaults it could send no token,
// nor read how long to wait, and naming one header would forbid Content-Type.
func completeCORS(config *confighttp.CORSConfig) {
	if config != nil && len(config.AllowedOrigins) > 0 {
		config.AllowedHeaders = slices.Concat(config.AllowedHeaders, browserHeaders)
		config.ExposedHeaders = slices.Concat(config.ExposedHeaders, []string{"Retry-After"})
	}
}

// isPreflight reports that a browser asks whether a page may send.
func isPreflight(r *http.Request) bool {
	return r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""
}

func errOrigin(r *http.Request) error {
	return refusal(senders.OriginRefused, http.StatusForbidden, "a page at %s may not send with the headers \"%s\"",
		printable.Excerpt(r.Header.Get("Origin"), 120), printable.Excerpt(r.Header.Get("Access-Control-Request-Headers"), 120))
}
