package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/tarnhq/tarn/internal/api/apiclient"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// recheckInterval is how soon a stream ends after its caller has lost any of the roles that it began with.
const recheckInterval = 2 * time.Second

// guard lets through the callers who have a permission, and puts them in the context.
func (s *server) guard(permission access.Permission, next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		asked := takeTenant(r)
		caller, err := s.admit(r, permission, asked)
		if err != nil {
			if errs.KindOf(err) == errs.Unauthenticated {
				w.Header().Set("WWW-Authenticate", "Bearer")
			}
			s.writeError(w, err)
			return
		}
		ctx, cancel := context.WithCancel(context.WithValue(access.With(r.Context(), caller), exchangeKey{}, exchange{w, r}))
		defer cancel()
		if s.Site.Login && permission != access.Public {
			watch := time.AfterFunc(recheckInterval, func() {
				for ticks := time.Tick(recheckInterval); ; {
					if now, err := s.admit(r, permission, asked); errs.KindOf(err).IsCallers() || err == nil && !now.Grants.Cover(caller.Grants) {
						cancel()
					}
					select {
					case <-ctx.Done():
						return
					case <-ticks:
					}
				}
			})
			defer watch.Stop()
		}
		next(w, r.WithContext(ctx))
	})
}

// takeTenant returns the tenant that a request names. The parameter is for links and streams, which cannot have headers.
func takeTenant(r *http.Request) string {
	query := r.URL.Query()
	asked := cmp.Or(query.Get("tenant"), r.Header.Get(apiclient.TenantHeader))
	if query.Has("tenant") {
		query.Del("tenant")
		r.URL.RawQuery = query.Encode()
	}
	return asked
}

func (s *server) admit(r *http.Request, permission access.Permission, asked string) (access.Caller, error) {
	caller, err := s.identify(r)
	if err != nil && (permission != access.Public || !errs.KindOf(err).IsCallers()) {
		return caller, err
	}
	c, noControl := s.Backend.Control.Get()
	if noControl == nil {
		asked = cmp.Or(asked, c.Accounts.ScopeOrgID(caller, r.Header.Get("X-Scope-OrgID")))
	}
	caller.Tenant = cmp.Or(asked, caller.HomeTenant())
	if err := schema.CheckTenant(caller.Tenant); err != nil && caller.ID != "" && permission.InTenant() {
		return caller, errs.BadInput.Errorf("%v", err)
	}
	// The permission comes first, so that a stranger cannot learn which tenants exist.
	err = caller.Check(permission)
	if err == nil && noControl == nil && permission.InTenant() {
		err = c.Accounts.CheckTenant(caller.Tenant)
	}
	return caller, err
}

func (s *server) identify(r *http.Request) (access.Caller, error) {
	if !s.Site.Login {
		return access.Local(), nil
	}
	c, err := s.Backend.Control.Get()
	if err != nil {
		return access.Caller{}, err
	}
	if header := r.Header.Get("Authorization"); header != "" {
		return c.Accounts.ByAuthorization(header)
	}
	if cookie, err := r.Cookie(s.cookieName(loginCookie)); err == nil {
		return c.Accounts.ByCookie(r.Context(), cookie.Value)
	}
	return access.Caller{}, nil
}
