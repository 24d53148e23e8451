package httpapi

import (
	"context"
	"net/http"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/ingest/quota"
)

// The routes of the commands for users, tokens and tenants.
const (
	UsersPath   = "/api/v1/users"
	TokensPath  = "/api/v1/tokens"
	TenantsPath = "/api/v1/tenants"
)

// Tenant is a tenant with its size.
type Tenant struct {
	Name        string       `json:"name"`
	StoredBytes int64        `json:"stored_bytes"`
	Quota       quota.Limits `json:"quota"`
}

// NewTenant asks for a tenant.
type NewTenant struct {
	Name string `json:"name" doc:"A lowercase letter, then lowercase letters, digits or underscores"`
}

// Membership is a role in the request's tenant.
type Membership struct {
	Role access.Role `json:"role" enum:"viewer,editor,admin"`
}

type byName struct {
	Name string `path:"name"`
}

type byNameWith[T any] struct {
	Name string `path:"name"`
	Body T
}

type auditInput struct {
	Before string `query:"before" doc:"An entry's id"`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

func (s *server) registerAdministration() {
	type service = accounts.Service
	const all, own = access.AdministerAll, access.Administer
	accountRoute(s, all, http.MethodGet, "listUsers", UsersPath, "Every user", func(ctx context.Context, a *service, _ *struct{}) ([]accounts.User, error) {
		return a.Users(ctx)
	})
	accountRoute(s, all, http.MethodPost, "createUser", UsersPath, "Add a user", func(ctx context.Context, a *service, in *jsonBody[accounts.NewUser]) (accounts.User, error) {
		return a.CreateUser(ctx, in.Body)
	})
	accountRoute(s, all, http.MethodPatch, "changeUser", UsersPath+"/{name}", "Set a user's password or roles", func(ctx context.Context, a *service, in *byNameWith[accounts.UserChange]) (accounts.User, error) {
		return a.ChangeUser(ctx, in.Name, in.Body)
	})
	accountRoute(s, all, http.MethodDelete, "deleteUser", UsersPath+"/{name}", "Remove a user", func(ctx context.Context, a *service, in *byName) (Done, error) {
		return Done{}, a.DeleteUser(ctx, in.Name)
	})
	accountRoute(s, own, http.MethodGet, "listMembers", "/api/v1/members", "The users who have a role in this tenant", func(ctx context.Context, a *service, _ *struct{}) ([]accounts.Member, error) {
		return a.Members(ctx)
	})
	accountRoute(s, own, http.MethodPut, "setMember", "/api/v1/members/{name}", "Change a member's role; an administrator of all tenants can also add one", func(ctx context.Context, a *service, in *byNameWith[Membership]) (Done, error) {
		return Done{}, a.SetMember(ctx, in.Name, in.Body.Role)
	})
	accountRoute(s, own, http.MethodDelete, "removeMember", "/api/v1/members/{name}", "Take that role away", func(ctx context.Context, a *service, in *byName) (Done, error) {
		return Done{}, a.SetMember(ctx, in.Name, "")
	})
	accountRoute(s, own, http.MethodGet, "listTokens", TokensPath, "This tenant's tokens; for an administrator of all, every tenant's", func(ctx context.Context, a *service, _ *struct{}) ([]accounts.Token, error) {
		return a.Tokens(ctx)
	})
	accountRoute(s, own, http.MethodPost, "createToken", TokensPath, "Issue a token, whose secret is shown this once", func(ctx context.Context, a *service, in *jsonBody[accounts.NewToken]) (accounts.IssuedToken, error) {
		return a.CreateToken(ctx, in.Body)
	})
	accountRoute(s, own, http.MethodDelete, "revokeToken", TokensPath+"/{id}", "Revoke a token", func(ctx context.Context, a *service, in *byID) (Done, error) {
		return Done{}, a.RevokeToken(ctx, in.ID)
	})
	accountRoute(s, access.LoggedIn, http.MethodGet, "listTenants", TenantsPath, "The tenants that you can see, with their sizes and quotas", s.tenants)
	accountRoute(s, all, http.MethodPost, "createTenant", TenantsPath, "Add a tenant", func(ctx context.Context, a *service, in *jsonBody[NewTenant]) (Done, error) {
		return Done{}, a.CreateTenant(ctx, in.Body.Name)
	})
	get(s, own, "listAudit", "/api/v1/audit", "Changes, newest first, with the reach of listTokens", func(ctx context.Context, in *auditInput) ([]store.AuditEntry, error) {
		c, err := s.Control()
		if err != nil {
			return nil, err
		}
		return c.Store.AuditLog(ctx, accounts.AdministeredTenant(ctx), in.Before, in.Limit)
	})
}

func (s *server) tenants(ctx context.Context, a *accounts.Service, _ *struct{}) ([]Tenant, error) {
	sizes, err := s.Lake.TenantSizes(ctx)
	tenants := []Tenant{}
	for _, name := range a.Tenants() {
		if access.From(ctx).Grants.In(name) != "" {
			tenants = append(tenants, Tenant{name, sizes[name], s.QuotaOf(name)})
		}
	}
	return tenants, err
}
