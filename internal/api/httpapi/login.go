package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Me is who is calling, and how one logs in.
type Me struct {
	Login       bool         `json:"login" doc:"Login is on"`
	NeedsSetup  bool         `json:"needs_setup" doc:"There is no administrator yet"`
	SSO         string       `json:"sso,omitempty" doc:"The name of the identity provider, if there is one"`
	Name        string       `json:"name,omitempty" doc:"Absent for nobody"`
	Tenants     []TenantRole `json:"tenants"`
	HomeTenant  string       `json:"home_tenant,omitempty" doc:"The tenant of a request that names none"`
	RoleInAll   access.Role  `json:"role_in_all,omitempty" enum:"viewer,editor,admin"`
	HasPassword bool         `json:"has_password"`
	Version     string       `json:"version,omitempty"`
}

// TenantRole is a tenant that the caller can see.
type TenantRole struct {
	Name string      `json:"name"`
	Role access.Role `json:"role" enum:"viewer,editor,admin"`
}

// SetupRequest creates the first administrator.
type SetupRequest struct {
	accounts.Credentials
	Secret string `json:"secret" doc:"What follows # in the link that Tarn printed"`
}

// PasswordChange is a user's own.
type PasswordChange struct {
	Current string `json:"current" maxLength:"1024"`
	New     string `json:"new"`
}

type byID struct {
	ID string `path:"id"`
}

// accountRoute registers a route that needs the control extension.
func accountRoute[In, Out any](s *server, permission access.Permission, method, id, path, summary string, handle func(context.Context, *accounts.Service, *In) (Out, error)) {
	call(s, permission, method, id, path, summary, func(ctx context.Context, in *In) (out Out, err error) {
		c, err := s.Control()
		if err != nil {
			return out, err
		}
		return handle(ctx, c.Accounts, in)
	})
}

func (s *server) registerLogin() {
	type service = accounts.Service
	get(s, access.Public, "getMe", "/api/v1/me", "Who is calling, and how to log in", s.me)
	accountRoute(s, access.Public, http.MethodPost, "setUp", "/api/v1/setup", "Create the first administrator", func(ctx context.Context, a *service, in *jsonBody[SetupRequest]) (Done, error) {
		return s.logIn(ctx, func() (accounts.Cookie, error) {
			return a.SetUp(ctx, in.Body.Secret, in.Body.Credentials, clientOf(ctx))
		})
	})
	accountRoute(s, access.Public, http.MethodPost, "logIn", "/api/v1/login", "Log in with a password", func(ctx context.Context, a *service, in *jsonBody[accounts.Credentials]) (Done, error) {
		return s.logIn(ctx, func() (accounts.Cookie, error) { return a.LogIn(ctx, in.Body, clientOf(ctx)) })
	})
	accountRoute(s, access.LoggedIn, http.MethodPost, "logOut", "/api/v1/logout", "End this login", func(ctx context.Context, a *service, _ *struct{}) (Done, error) {
		s.setCookie(ctx, loginCookie, "", time.Time{})
		return Done{}, a.EndLogin(ctx, access.From(ctx).LoginID)
	})
	accountRoute(s, access.LoggedIn, http.MethodPost, "changePassword", "/api/v1/me/password", "Change your password, and end your other logins", func(ctx context.Context, a *service, in *jsonBody[PasswordChange]) (Done, error) {
		return Done{}, a.ChangeOwnPassword(ctx, in.Body.Current, in.Body.New, clientOf(ctx))
	})
	accountRoute(s, access.LoggedIn, http.MethodGet, "listLogins", "/api/v1/me/logins", "Where you are logged in", func(ctx context.Context, a *service, _ *struct{}) ([]accounts.Login, error) {
		return a.Logins(ctx)
	})
	accountRoute(s, access.LoggedIn, http.MethodDelete, "endLogin", "/api/v1/me/logins/{id}", "End one of your logins", func(ctx context.Context, a *service, in *byID) (Done, error) {
		return Done{}, a.EndLogin(ctx, in.ID)
	})
	s.routes.requiring(access.Public, func() {
		s.routes.HandleFunc("GET "+ssoPath, s.beginSSO)
		s.routes.HandleFunc("GET "+ssoCallbackPath, s.finishSSO)
	})
}

func (s *server) logIn(ctx context.Context, begin func() (accounts.Cookie, error)) (Done, error) {
	if !s.Login {
		return Done{}, errs.Conflict.Errorf("login is off; the query extension's login setting turns it on")
	}
	cookie, err := begin()
	if err == nil {
		s.setCookie(ctx, loginCookie, cookie.Secret, cookie.Expires)
	}
	return Done{}, err
}

func (s *server) me(ctx context.Context, _ *struct{}) (Me, error) {
	me := Me{Login: s.Login, Tenants: []TenantRole{}}
	tenants := []string{schema.DefaultTenant}
	if c, err := s.Control(); err == nil {
		needed, err := c.Accounts.NeedsSetup(ctx)
		if err != nil {
			return me, err
		}
		me.NeedsSetup = me.Login && needed
		tenants = c.Accounts.Tenants()
		if c.SSO != nil {
			me.SSO = c.SSO.Label
		}
	}
	caller := access.From(ctx)
	if !caller.May(access.LoggedIn) {
		return me, nil
	}
	me.Name = caller.Name
	me.HomeTenant = caller.HomeTenant()
	me.RoleInAll = caller.Grants[access.AllTenants]
	me.HasPassword = caller.HasPassword
	me.Version = s.Version
	for _, tenant := range tenants {
		if role := caller.Grants.In(tenant); role != "" {
			me.Tenants = append(me.Tenants, TenantRole{tenant, role})
		}
	}
	return me, nil
}
