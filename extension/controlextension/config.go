package controlextension

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/config/configoptional"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/base/timeparse"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/secrets"
	"github.com/tarnhq/tarn/internal/control/sso"
	"github.com/tarnhq/tarn/internal/db/postgres"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Config is the configuration of the control extension.
type Config struct {
	// Lake is the lake extension in whose directory the database is.
	Lake component.ID `mapstructure:"lake"`
	// Database, if set, is PostgreSQL, in which several nodes share the state. By default it is a file in the lake's directory.
	Database configopaque.String `mapstructure:"database"`
	// SecretKey encrypts channels' secrets. By default a lake of one node keeps a key in its directory, and a scaled one in its bucket.
	SecretKey configopaque.String `mapstructure:"secret_key"`
	// LoginLifetime is how long a login lasts.
	LoginLifetime timeparse.Duration `mapstructure:"login_lifetime"`
	// TrustScopeOrgID lets X-Scope-OrgID choose the tenant of a caller who has all tenants.
	TrustScopeOrgID bool `mapstructure:"trust_scope_org_id"`
	// Files is a directory of dashboards, alert rules and channels.
	Files string `mapstructure:"files"`
	// KeepsSender lists components that Tarn does not know, and that pass each request on with its context.
	KeepsSender []component.ID `mapstructure:"keeps_sender"`
	// OIDC turns single sign-on on.
	OIDC configoptional.Optional[OIDCConfig] `mapstructure:"oidc"`

	_ struct{} // keeps literals keyed, so that fields can be added
}

// OIDCConfig is an OpenID Connect provider.
type OIDCConfig struct {
	// Label is the provider's name on the login page.
	Label        string              `mapstructure:"label"`
	Issuer       string              `mapstructure:"issuer"`
	ClientID     string              `mapstructure:"client_id"`
	ClientSecret configopaque.String `mapstructure:"client_secret"`
	// Scopes are asked for besides openid.
	Scopes []string `mapstructure:"scopes"`
	// Roles decide who gets in, and as what.
	Roles []RoleRule `mapstructure:"roles"`

	_ struct{}
}

// RoleRule gives a role in a tenant, or in all, to those whose claim has a value.
type RoleRule struct {
	Claim  string `mapstructure:"claim"`
	Value  string `mapstructure:"value"`
	Tenant string `mapstructure:"tenant"`
	Role   string `mapstructure:"role"`

	_ struct{}
}

// Validate implements xconfmap.Validator.
func (c *Config) Validate() error {
	if time.Duration(c.LoginLifetime) < time.Second {
		return fmt.Errorf("login_lifetime is %s and must be at least 1s", c.LoginLifetime)
	}
	if c.SecretKey != "" {
		if _, err := secrets.ParseKey(string(c.SecretKey)); err != nil {
			return fmt.Errorf("secret_key: %w", err)
		}
	}
	if c.Database != "" {
		if err := postgres.Check(string(c.Database)); err != nil {
			return fmt.Errorf("database: %w", err)
		}
	}
	return nil
}

// Validate implements xconfmap.Validator.
func (c OIDCConfig) Validate() error {
	issuer, err := url.Parse(c.Issuer)
	switch {
	case err != nil || issuer.Scheme != "https" && (issuer.Scheme != "http" || !httpapi.IsLoopback(issuer.Hostname())):
		return fmt.Errorf("issuer %q must be an https URL", c.Issuer)
	case c.ClientID == "":
		return errors.New("client_id must be set")
	case len(c.Roles) == 0:
		return errors.New("roles must have a rule, or nobody could log in; as in {claim: groups, value: sre, tenant: main, role: editor}")
	}
	return nil
}

// Validate implements xconfmap.Validator.
func (r RoleRule) Validate() error {
	if r.Claim == "" || r.Value == "" {
		return errors.New(`claim and value must be set; {claim: sub, value: "*"} is everyone whom the provider lets in`)
	}
	if r.Tenant != "" && r.Tenant != access.AllTenants {
		if err := schema.CheckTenant(r.Tenant); err != nil {
			return err
		}
	}
	return access.CheckRole(access.Role(r.Role))
}

func (c *Config) provider() *sso.Provider {
	o := c.OIDC.Get()
	if o == nil {
		return nil
	}
	provider := &sso.Provider{Label: o.Label, Issuer: o.Issuer, ClientID: o.ClientID, ClientSecret: string(o.ClientSecret), Scopes: o.Scopes}
	for _, rule := range o.Roles {
		provider.Rules = append(provider.Rules, sso.Rule{Claim: rule.Claim, Value: rule.Value, Tenant: cmp.Or(rule.Tenant, schema.DefaultTenant), Role: access.Role(rule.Role)})
	}
	return provider
}
