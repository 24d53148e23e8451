package accounts

import (
	"context"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/store"
)

// Member is a user as one tenant's administrator sees them: without their other tenants.
type Member struct {
	Name string      `json:"name"`
	Role access.Role `json:"role" enum:"viewer,editor,admin"`
	SSO  bool        `json:"sso"`
}

// Members lists the users who have a role in the request's tenant by name, and not through all tenants.
func (s *Service) Members(ctx context.Context) ([]Member, error) {
	return store.Collect(ctx, s.store, func(m *Member) []any { return []any{&m.Name, &m.Role, &m.SSO} },
		"SELECT name, role, subject IS NOT NULL FROM account JOIN account_role ON account_id = id WHERE tenant = $1 ORDER BY name", access.TenantOf(ctx))
}

// SetMember gives a user a role in the request's tenant. An empty one takes it away.
//
// One tenant's administrator cannot bring a user in: that would show who else exists, and could become
// the tenant that the user's requests go to when they name none.
func (s *Service) SetMember(ctx context.Context, name string, role access.Role) error {
	if !access.From(ctx).May(access.AdministerAll) {
		members, err := s.Members(ctx)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(members, func(m Member) bool { return strings.EqualFold(m.Name, name) }) {
			return errs.NotFound.Errorf("%q is not a member of this tenant; an administrator of all tenants can add one", name)
		}
	}
	_, err := s.ChangeUser(ctx, name, UserChange{Roles: access.Grants{access.TenantOf(ctx): role}})
	return err
}
