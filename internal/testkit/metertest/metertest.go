// Package metertest reads Tarn's own metrics in tests.
package metertest

import (
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/tarnhq/tarn/internal/base/meter"
)

// Lines are the series that /metrics has for a name, as it spells them.
func Lines(registry *meter.Registry, name string) []string {
	reply := httptest.NewRecorder()
	registry.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	var lines []string
	for line := range strings.SplitSeq(reply.Body.String(), "\n") {
		if strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ") {
			lines = append(lines, line)
		}
	}
	return lines
}
