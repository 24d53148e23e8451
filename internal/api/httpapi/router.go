package httpapi

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tarnhq/tarn/internal/control/access"
)

// router is a ServeMux that knows the permission of each route. One that declares none is refused to all.
type router struct {
	mux         *http.ServeMux
	permissions map[string]access.Permission
	// declared is the permission of the routes that are being added. Huma adds its own, and cannot pass one.
	declared access.Permission
	guard    func(access.Permission, http.HandlerFunc) http.Handler
	// pages answers a GET that no route has, outside the prefixes of the APIs.
	pages http.Handler
}

// requiring gives a permission to the routes that register adds.
func (r *router) requiring(permission access.Permission, register func()) {
	r.declared = permission
	register()
	r.declared = ""
}

func (r *router) HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request)) {
	r.permissions[pattern] = r.declared
	r.mux.Handle(pattern, r.guard(r.declared, handler))
}

// ServeHTTP replaces the mux's plain-text 404 and 405.
func (r *router) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if _, pattern := r.mux.Handler(request); pattern != "" {
		r.mux.ServeHTTP(w, request)
		return
	}
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if _, pattern := r.mux.Handler(&http.Request{Method: method, URL: &url.URL{Path: request.URL.Path}}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	switch {
	case len(allowed) > 0:
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		writeProblem(w, http.StatusMethodNotAllowed, fmt.Sprintf("%s takes %s, not %s", request.URL.Path, strings.Join(allowed, " or "), request.Method))
	case r.pages != nil && isPage(request):
		r.pages.ServeHTTP(w, request)
	default:
		writeProblem(w, http.StatusNotFound, fmt.Sprintf("there is no route %s; /api/openapi.json lists the API, and OTLP has ports of its own", request.URL.Path))
	}
}

func isPage(request *http.Request) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, "/"), "/")
	switch first {
	case "api", "prometheus", "jaeger", "mcp", "v1", ".well-known":
		return false
	}
	return request.Method == http.MethodGet || request.Method == http.MethodHead
}
