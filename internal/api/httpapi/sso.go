package httpapi

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/backend"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/control/sso"
)

const (
	ssoPath         = "/api/v1/login/oidc"
	ssoCallbackPath = ssoPath + "/callback"
	ssoPatience     = 10 * time.Minute
)

// ssoVisit is kept in a cookie, so any node can finish the login, and no other browser can.
type ssoVisit struct {
	sso.Attempt
	Next string
}

// ownPage matches a path that cannot lead to another site, and fits in a cookie.
var ownPage = regexp.MustCompile(`^/[a-z][!-\[\]-~]{0,1000}[!-\[\]-~]{0,1000}$`)

func (s *server) controlWithSSO() (*backend.Control, error) {
	c, err := s.Backend.Control.Get()
	if err == nil && (c.SSO == nil || !s.Site.Login) {
		err = errs.Conflict.Errorf("single sign-on needs the control extension's oidc setting, and the query extension's login")
	}
	return c, err
}

func (s *server) beginSSO(w http.ResponseWriter, r *http.Request) {
	visit, page := ssoVisit{Next: r.URL.Query().Get("next")}, ""
	if !ownPage.MatchString(visit.Next) {
		visit.Next = "/"
	}
	c, err := s.controlWithSSO()
	if err == nil {
		page, visit.Attempt, err = c.SSO.Begin(r.Context(), s.Site.URL+ssoCallbackPath)
	}
	if err == nil {
		text, _ := json.Marshal(visit) // it has only strings
		s.setCookie(r.Context(), ssoCookie, base64.RawURLEncoding.EncodeToString(text), time.Now().Add(ssoPatience))
	}
	s.redirect(w, r, page, err)
}

func (s *server) finishSSO(w http.ResponseWriter, r *http.Request) {
	var visit ssoVisit
	// A cookie that is missing or damaged leaves no state, which then matches none.
	if cookie, err := r.Cookie(s.cookieName(ssoCookie)); err == nil {
		text, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
		_ = json.Unmarshal(text, &visit)
	}
	s.setCookie(r.Context(), ssoCookie, "", time.Time{})
	_, err := s.logIn(r.Context(), func() (accounts.Cookie, error) { return s.acceptSSO(r.Context(), visit.Attempt, r.URL.Query()) })
	s.redirect(w, r, s.Site.URL+"/"+visit.Next[min(1, len(visit.Next)):], err)
}

func (s *server) acceptSSO(ctx context.Context, attempt sso.Attempt, query url.Values) (accounts.Cookie, error) {
	c, err := s.controlWithSSO()
	if err != nil {
		return accounts.Cookie{}, err
	}
	identity, err := c.SSO.Finish(ctx, s.Site.URL+ssoCallbackPath, attempt, query)
	if err != nil {
		return accounts.Cookie{}, err
	}
	return c.Accounts.LogInBySSO(ctx, identity.Subject, identity.Name, identity.Roles, clientOf(ctx))
}

// redirect sends a person to a page, or back to the login page with the reason.
func (s *server) redirect(w http.ResponseWriter, r *http.Request, page string, err error) {
	if err != nil {
		s.Logger.Info("A single sign-on failed.", zap.Error(err))
		page = "/login?" + url.Values{"error": {err.Error()}}.Encode()
	}
	http.Redirect(w, r, page, http.StatusSeeOther)
}
