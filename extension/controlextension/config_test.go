package controlextension

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/control/sso"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
)

func TestReadmeAndMetadata(t *testing.T) {
	componenttest.CheckReadme(t, NewFactory())
	componenttest.CheckMetadata(t, NewFactory())
}

func TestSingleSignOnIsOffByDefault(t *testing.T) {
	require.Nil(t, componenttest.LoadConfig(t, NewFactory(), "control").(*Config).provider())
}

func TestEverySetting(t *testing.T) {
	config := componenttest.LoadConfig(t, NewFactory(), "control/all").(*Config)
	require.Equal(t, "lake/other", config.Lake.String())
	require.Equal(t, "postgres://tarn@db.test/tarn", string(config.Database))
	require.Equal(t, "/etc/tarn/files", config.Files)
	require.Equal(t, 12*time.Hour, time.Duration(config.LoginLifetime))
	require.True(t, config.TrustScopeOrgID)
	require.Equal(t, &sso.Provider{
		Label: "single sign-on", Issuer: "https://id.test", ClientID: "tarn", ClientSecret: "secret", Scopes: []string{"profile", "email"},
		Rules: []sso.Rule{
			{Claim: "groups", Value: "sre", Tenant: "*", Role: "admin"},
			{Claim: "email", Value: "*@example.com", Tenant: "main", Role: "viewer"},
		},
	}, config.provider())
}

func TestInvalidConfigs(t *testing.T) {
	componenttest.CheckInvalidConfigs(t, NewFactory(), map[string]string{
		"unknown_key":           "invalid keys: users",
		"short_lifetime":        "login_lifetime is",
		"database_not_postgres": "not a PostgreSQL connection string",
		"issuer_without_tls":    "must be an https URL",
		"no_client_id":          "client_id must be set",
		"no_roles":              "nobody could log in",
		"rule_without_value":    "claim and value must be set",
		"rule_with_bad_tenant":  "tenant name",
		"rule_with_bad_role":    "owner",
	})
}
