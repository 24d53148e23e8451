package sso

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/control/access"
)

// Rule gives a role to those whose claim has a value.
type Rule struct {
	// Claim is a name, or names joined by dots. Value may have wildcards, as in *@example.com.
	Claim, Value string
	Tenant       string
	Role         access.Role
}

type claims map[string]any

// values returns a claim as text: each element of a list, or its one value. An email that the provider has not verified counts as absent.
func (c claims) values(name string) (texts []string) {
	if name == "email" && fmt.Sprint(c["email_verified"]) != "true" {
		return nil
	}
	value, found := c[name]
	first, rest, nested := strings.Cut(name, ".")
	if !found && nested {
		inner, _ := c[first].(map[string]any)
		return claims(inner).values(rest)
	}
	list, isList := value.([]any)
	if !isList && value != nil {
		list = []any{value}
	}
	for _, element := range list {
		texts = append(texts, fmt.Sprint(element))
	}
	return texts
}

func (c claims) name(subject string) string {
	email := cmp.Or(c.values("email")...)
	preferred, _ := c["preferred_username"].(string)
	return strings.NewReplacer(" ", ".", "|", ".", ":", ".", "/", ".").Replace(cmp.Or(email, preferred, subject))
}

func (c claims) roles(rules []Rule) access.Grants {
	roles := access.Grants{}
	for _, rule := range rules {
		matches := slices.ContainsFunc(c.values(rule.Claim), func(value string) bool {
			matched, _ := path.Match(rule.Value, value) // a value that is no pattern still equals itself
			return matched || value == rule.Value || rule.Value == "*"
		})
		if matches && !roles[rule.Tenant].Includes(rule.Role) {
			roles[rule.Tenant] = rule.Role
		}
	}
	return roles
}

// Tenants lists the tenants that the rules name. A nil provider has none.
func (p *Provider) Tenants() (names []string) {
	if p == nil {
		return nil
	}
	for _, rule := range p.Rules {
		if rule.Tenant != access.AllTenants {
			names = append(names, rule.Tenant)
		}
	}
	return names
}
