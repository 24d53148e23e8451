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
			s.problemFor(err).write(w)
			return
		}
		ctx := context.WithValue(access.With(r.Context(), caller), exchangeKey{}, exchange{w, r})
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if s.Login && permission != access.Public {
			stillAdmitted := func() bool {
				now, err := s.admit(r, permission, asked)
				if err != nil {
					return !errs.KindOf(err).IsCallers() // an outage is no reason to throw anyone out
				}
				return now.Grants.Cover(caller.Grants)
			}
			// Most requests are over before the first check, and so cost no goroutine.
			watch := time.AfterFunc(recheckInterval, func() { cancelUnless(ctx, cancel, stillAdmitted) })
			defer watch.Stop()
		}
		next(w, r.WithContext(ctx))
	})
}

// cancelUnless tests a condition now and at each recheckInterval, until it fails or the context ends.
func cancelUnless(ctx context.Context, cancel context.CancelFunc, holds func() bool) {
	ticks := time.Tick(recheckInterval)
	for holds() {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
	cancel()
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

// admit identifies the caller, settles their tenant, and checks that they have the permission in it.
func (s *server) admit(r *http.Request, permission access.Permission, asked string) (access.Caller, error) {
	caller, err := s.identify(r)
	// A public route treats bad credentials as none, so that someone whose login has expired can log in again.
	if err != nil && (permission != access.Public || !errs.KindOf(err).IsCallers()) {
		return caller, err
	}
	c, noControl := s.Control()
	if noControl == nil {
		asked = cmp.Or(asked, c.Accounts.ScopeOrgID(caller, r.Header.Get("X-Scope-OrgID")))
	}
	caller.Tenant = cmp.Or(asked, caller.HomeTenant())
	if caller.ID != "" && permission.InTenant() {
		if err := schema.CheckTenant(caller.Tenant); err != nil {
			return caller, errs.BadInput.Wrap(err)
		}
	}
	// The permission comes first, so that a stranger cannot learn which tenants exist.
	err = caller.Check(permission)
	if err == nil && noControl == nil && permission.InTenant() {
		err = c.Accounts.CheckTenant(caller.Tenant)
	}
	return caller, err
}

func (s *server) identify(r *http.Request) (access.Caller, error) {
	if !s.Login {
		return access.Local(), nil
	}
	c, err := s.Control()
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
