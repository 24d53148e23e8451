// Package sso logs people in through an OpenID Connect provider, by the code flow with PKCE.
package sso

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
)

// Provider is safe for concurrent use.
type Provider struct {
	// Label is what the button says.
	Label                          string
	Issuer, ClientID, ClientSecret string
	Scopes                         []string
	Rules                          []Rule

	// discovered is filled at the first login, so that Tarn starts while its provider is down.
	discovered atomic.Pointer[oidc.Provider]
}

// Attempt is what a browser keeps from Begin until Finish, while it is at the provider.
type Attempt struct {
	State, Nonce, Verifier string
}

// Identity is who the provider vouches for.
type Identity struct {
	// Subject is unique among providers too.
	Subject, Name string
	Roles         access.Grants
}

var client = &http.Client{Timeout: 15 * time.Second}

func (p *Provider) discover(ctx context.Context, redirectURL string) (*oidc.Provider, *oauth2.Config, error) {
	found := p.discovered.Load()
	if found == nil {
		var err error
		if found, err = oidc.NewProvider(oidc.ClientContext(ctx, client), p.Issuer); err != nil {
			return nil, nil, errs.TryAgain.Errorf("the identity provider cannot be used: %w", err)
		}
		p.discovered.Store(found)
	}
	return found, &oauth2.Config{
		ClientID:     p.ClientID,
		ClientSecret: p.ClientSecret,
		Endpoint:     found.Endpoint(),
		RedirectURL:  redirectURL,
		Scopes:       append([]string{oidc.ScopeOpenID}, p.Scopes...),
	}, nil
}

// Begin returns the provider's page to send a browser to.
func (p *Provider) Begin(ctx context.Context, redirectURL string) (page string, attempt Attempt, err error) {
	_, config, err := p.discover(ctx, redirectURL)
	if err != nil {
		return "", attempt, err
	}
	attempt = Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return config.AuthCodeURL(attempt.State, oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)), attempt, nil
}

func same(got, want string) bool {
	return want != "" && subtle.ConstantTimeCompare([]byte(got), []byte(want)) == 1
}

// Finish checks the query with which the browser came back.
func (p *Provider) Finish(ctx context.Context, redirectURL string, attempt Attempt, query url.Values) (Identity, error) {
	if !same(query.Get("state"), attempt.State) {
		return Identity{}, errs.Unauthenticated.Errorf("the state is not that of a login begun in this browser in the last ten minutes; try again")
	}
	if query.Has("error") {
		return Identity{}, errs.Unauthenticated.Errorf("the identity provider refused: %.200s", cmp.Or(query.Get("error_description"), query.Get("error")))
	}
	provider, config, err := p.discover(ctx, redirectURL)
	if err != nil {
		return Identity{}, err
	}
	ctx = oidc.ClientContext(ctx, client)
	granted, err := config.Exchange(ctx, query.Get("code"), oauth2.VerifierOption(attempt.Verifier))
	if err != nil {
		return Identity{}, errs.Unauthenticated.Errorf("the identity provider did not take its code back: %.300s", err)
	}
	raw, _ := granted.Extra("id_token").(string)
	token, err := provider.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if err != nil {
		return Identity{}, errs.Unauthenticated.Errorf("the ID token is not valid: %v", err)
	}
	if !same(token.Nonce, attempt.Nonce) || token.Subject == "" {
		return Identity{}, errs.Unauthenticated.Errorf("the ID token has another login's nonce, or no subject")
	}
	var claimed claims
	// Some providers keep groups out of the ID token. Its own claims win.
	info, infoErr := provider.UserInfo(ctx, oauth2.StaticTokenSource(granted))
	if infoErr == nil && info.Subject == token.Subject {
		_ = info.Claims(&claimed) // it has been parsed once already
	}
	if err := token.Claims(&claimed); err != nil {
		return Identity{}, err
	}
	// Going on without a claim would take its roles from the user's other logins too.
	lacksClaim := slices.ContainsFunc(p.Rules, func(rule Rule) bool { return claimed.values(rule.Claim) == nil })
	if infoErr != nil && provider.UserInfoEndpoint() != "" && lacksClaim {
		return Identity{}, errs.Unauthenticated.Errorf("the identity provider did not give the user's claims; try again: %.300s", infoErr)
	}
	return Identity{Subject: token.Issuer + " " + token.Subject, Name: claimed.name(token.Subject), Roles: claimed.roles(p.Rules)}, nil
}
