package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

type claims = map[string]any

// provider is an OpenID Connect provider that vouches for whatever a test asks of its login page.
type provider struct {
	*httptest.Server
	key, otherKey *rsa.PrivateKey
	grants        sync.Map // the login page's query, by code
}

func startProvider(t *testing.T) *provider {
	p, routes := &provider{}, http.NewServeMux()
	p.key, _ = rsa.GenerateKey(rand.Reader, 2048)
	p.otherKey, _ = rsa.GenerateKey(rand.Reader, 2048)
	serve := func(path string, answer func(*http.Request) any) {
		routes.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(answer(r))
		})
	}
	serve("/.well-known/openid-configuration", func(*http.Request) any {
		return claims{"issuer": p.URL, "authorization_endpoint": p.URL + "/login", "token_endpoint": p.URL + "/token", "jwks_uri": p.URL + "/keys", "userinfo_endpoint": p.URL + "/user"}
	})
	serve("/user", func(r *http.Request) any {
		if r.Header.Get("Authorization") == "Bearer outage" {
			return "down"
		}
		return claims{"sub": "7"}
	})
	serve("/keys", func(*http.Request) any {
		return jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: &p.key.PublicKey, Use: "sig"}}}
	})
	serve("/token", p.redeem)
	routes.HandleFunc("/login", func(w http.ResponseWriter, r *http.Request) {
		code := rand.Text()
		p.grants.Store(code, r.URL.Query())
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"code": {code}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
	})
	p.Server = httptest.NewServer(routes)
	t.Cleanup(p.Close)
	return p
}

func (p *provider) redeem(r *http.Request) any {
	stored, _ := p.grants.LoadAndDelete(r.FormValue("code"))
	asked, _ := stored.(url.Values)
	if _, secret, _ := r.BasicAuth(); secret != "hush" || asked.Get("code_challenge_method") != "S256" || oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != asked.Get("code_challenge") {
		return claims{"error": "invalid_grant"}
	}
	token, key := claims{"iss": p.URL, "aud": asked.Get("client_id"), "exp": time.Now().Add(time.Hour).Unix(), "nonce": asked.Get("nonce")}, p.key
	_ = json.Unmarshal([]byte(asked.Get("claims")), &token)
	if token["forged"] == true {
		key = p.otherKey
	}
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, nil)
	signed, _ := jwt.Signed(signer).Claims(token).Serialize()
	return claims{"access_token": fmt.Sprint(token["access"]), "token_type": "Bearer", "id_token": signed}
}

// visit goes to the provider and returns the call that comes back from it.
func visit(browser *tarntest.Caller, next string, vouched claims) string {
	text, _ := json.Marshal(vouched)
	page := browser.Expect("GET /api/v1/login/oidc?next="+url.QueryEscape(next), 303, "").Header.Get("Location")
	return "GET " + browser.Expect("GET "+page+"&claims="+url.QueryEscape(string(text)), 302, "").Header.Get("Location")
}

func TestSingleSignOn(t *testing.T) {
	t.Parallel()
	s := tarntest.New(t, append([]string{"--config", inProject("configs/local.yaml"), "--config", inProject("configs/oidc.yaml")}, tarntest.WithLogin...)...)
	s.Env = []string{"OIDC_ISSUER=" + startProvider(t).URL, "OIDC_CLIENT_ID=tarn", "OIDC_CLIENT_SECRET=hush"}
	s.Start()
	s.LogIn("root@example.com", "admin")
	eve := func(changes claims) claims {
		all := claims{"sub": "7", "email": "eve@example.com", "email_verified": true, "groups": []string{"shop-team"}}
		maps.Copy(all, changes)
		return all
	}
	lands := func(browser *tarntest.Caller, call string) string {
		page, err := url.QueryUnescape(browser.Expect(call, 303, "").Header.Get("Location"))
		require.NoError(t, err)
		return page
	}
	isRefused := func(browser *tarntest.Caller, call, reason string) {
		t.Helper()
		require.Regexp(t, "^/login.error=.*"+reason, lands(browser, call))
		browser.Expect("GET /api/v1/logs", 401, "")
	}

	browser := s.Nobody()
	browser.Expect("GET /api/v1/me", 200, `"sso":"Example ID"`)
	back := visit(browser, "/logs?filter=a", eve(nil))
	require.Equal(t, browser.API+"/logs?filter=a", lands(browser, back))
	browser.Expect("GET /api/v1/me", 200, `"name":"eve@example.com","tenants":[{"name":"main","role":"viewer"},{"name":"shop","role":"editor"}]`)
	isRefused(s.Nobody(), back, "state")
	s.Nobody().Expect(logInAs("eve@example.com", ""), 401, "wrong")

	for reason, changes := range map[string]claims{
		"nonce": {"nonce": "another"}, "audience": {"aud": "another"}, "expired": {"exp": time.Now().Add(-time.Hour).Unix()}, "signature": {"forged": true},
		"different provider": {"iss": "https://id.test"}, "has no role": {"sub": "8", "groups": nil, "email_verified": false}, "has the name": {"sub": "9", "email": "root@example.com"},
		"did not give the user's claims": {"access": "outage", "groups": nil},
	} {
		other := s.Nobody()
		isRefused(other, visit(other, "/", eve(changes)), reason)
	}
	victim := s.Nobody()
	planted := visit(s.Nobody(), "/", eve(nil))
	visit(victim, "/", eve(nil))
	isRefused(victim, planted, "state")
	own := visit(victim, "/", eve(nil))
	ownURL, _ := url.Parse(own[len("GET "):])
	plantedURL, _ := url.Parse(planted[len("GET "):])
	isRefused(victim, fmt.Sprintf("GET %s?code=%s&state=%s", ownURL.Path, plantedURL.Query().Get("code"), ownURL.Query().Get("state")), "did not take its code")

	second := s.Nobody()
	require.Equal(t, second.API+"/", lands(second, visit(second, "//other.test", eve(claims{"groups": nil}))))
	browser.Expect("GET /api/v1/logs?tenant=shop", 403, "") // the provider's latest word holds for every login
	require.NotContains(t, s.Log(), "hush")
}
