package sso

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/control/access"
)

func TestOnlyAVerifiedAddressIsAName(t *testing.T) {
	require.Equal(t, "a@example.com", claims{"email": "a@example.com", "email_verified": true}.name("7"))
	require.Equal(t, "7", claims{"email": "a@example.com"}.name("7"))
}

func TestClaimsMapToTheHighestRoles(t *testing.T) {
	rules := []Rule{
		{"realm_access.roles", "ops", "*", access.Admin}, {"https://example.com/groups", "/shop/*", "shop", access.Editor},
		{"email", "*@example.com", "shop", access.Viewer}, {"staff", "true", "main", access.Viewer},
	}
	for text, want := range map[string]access.Grants{
		`{"realm_access": {"roles": ["a", "ops"]}, "staff": true}`:                                        {"*": access.Admin, "main": access.Viewer},
		`{"https://example.com/groups": ["/shop/web"], "email": "a@example.com", "email_verified": true}`: {"shop": access.Editor},
		`{"email": "a@example.com", "email_verified": "true"}`:                                            {"shop": access.Viewer},
		`{"email": "a@example.com", "realm_access": "ops", "staff": false}`:                               {},
		`{"email": "a@example.com.test", "email_verified": true}`:                                         {},
	} {
		var c claims
		require.NoError(t, json.Unmarshal([]byte(text), &c))
		require.Equal(t, want, c.roles(rules), text)
	}
}
