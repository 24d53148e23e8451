package httpapi

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/api/apiclient"
)

// IsLoopback reports whether a host can only be this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// protect keeps web pages from using a visitor's browser to reach Tarn: by a cross-origin
// request, or by pointing a name of their own at its address.
func (s *server) protect(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		host := (&url.URL{Host: r.Host}).Hostname()
		lock := r.Header.Get(apiclient.LockHeader)
		switch {
		case !s.Login && !s.Guarded && !s.allowsHost(host):
			writeProblem(w, http.StatusForbidden, fmt.Sprintf(
				"with no login, Tarn does not answer to the host name %q; add it to the query extension's allowed_hosts", host))
		case origins.Check(r) != nil:
			writeProblem(w, http.StatusForbidden, "cross-origin requests from a browser are refused")
		case lock != "" && lock != s.Lake.Directory().LockToken():
			writeProblem(w, http.StatusConflict, "the Tarn at TARN_HTTP serves another directory than TARN_DATA_DIR; set TARN_HTTP to the one that has it open")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (s *server) allowsHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || IsLoopback(host) || strings.HasSuffix(host, ".localhost") ||
		slices.ContainsFunc(s.AllowedHosts, func(allowed string) bool { return strings.EqualFold(allowed, host) })
}
