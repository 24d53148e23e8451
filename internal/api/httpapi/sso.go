package httpapi

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/accounts"
	"github.com/tarnhq/tarn/internal/control/sso"
)

const (
	ssoPath         = "/api/v1/login/oidc"
	ssoCallbackPath = ssoPath + "/callback"
	// ssoTimeout is how long a person may take at the identity provider.
	ssoTimeout = 10 * time.Minute
)

// ssoVisit is kept in a cookie, so any node can finish the login, and no other browser can.
type ssoVisit struct {
	sso.Attempt
	Next string
}

// ownPage matches a path that cannot lead to another site, and fits in a cookie.
var ownPage = regexp.MustCompile(`^/[a-z][!-\[\]-~]{0,1000}[!-\[\]-~]{0,1000}$`)

func (s *server) controlWithSSO() (Control, error) {
	c, err := s.Control()
	if err == nil && (c.SSO == nil || !s.Login) {
		err = errs.Conflict.Errorf("single sign-on needs the control extension's oidc setting, and the query extension's login")
	}
	return c, err
}

func (s *server) beginSSO(w http.ResponseWriter, r *http.Request) {
	visit := ssoVisit{Next: r.URL.Query().Get("next")}
	if !ownPage.MatchString(visit.Next) {
		visit.Next = "/"
	}
	c, err := s.controlWithSSO()
	if err != nil {
		s.backToLogin(w, r, err)
		return
	}
	providerPage, attempt, err := c.SSO.Begin(r.Context(), s.SiteURL+ssoCallbackPath)
	if err != nil {
		s.backToLogin(w, r, err)
		return
	}
	visit.Attempt = attempt
	text, _ := json.Marshal(visit) // it has only strings
	s.setCookie(r.Context(), ssoCookie, base64.RawURLEncoding.EncodeToString(text), time.Now().Add(ssoTimeout))
	http.Redirect(w, r, providerPage, http.StatusSeeOther)
}

func (s *server) finishSSO(w http.ResponseWriter, r *http.Request) {
	var visit ssoVisit
	// A cookie that is missing or damaged leaves no state, which then matches none.
	if cookie, err := r.Cookie(s.cookieName(ssoCookie)); err == nil {
		text, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
		_ = json.Unmarshal(text, &visit)
	}
	s.setCookie(r.Context(), ssoCookie, "", time.Time{})
	var databaseIsDown bool
	_, err := s.logIn(r.Context(), func() (accounts.Cookie, error) {
		ctx := r.Context()
		c, err := s.controlWithSSO()
		if err != nil {
			return accounts.Cookie{}, err
		}
		identity, err := c.SSO.Finish(ctx, s.SiteURL+ssoCallbackPath, visit.Attempt, r.URL.Query())
		if err != nil {
			return accounts.Cookie{}, err
		}
		cookie, err := c.Accounts.LogInBySSO(ctx, identity.Subject, identity.Name, identity.Roles, clientOf(ctx))
		databaseIsDown = errs.KindOf(err) == errs.TryAgain
		return cookie, err
	})
	switch {
	case databaseIsDown: // the login page, which is the way round a provider that is down, would not work either
		s.problemFor(err).write(w)
	case err != nil:
		s.backToLogin(w, r, err)
	default:
		http.Redirect(w, r, s.SiteURL+"/"+visit.Next[min(1, len(visit.Next)):], http.StatusSeeOther)
	}
}

// backToLogin sends a person to the login page, with the reason why single sign-on failed.
func (s *server) backToLogin(w http.ResponseWriter, r *http.Request, err error) {
	s.Logger.Info("A single sign-on failed.", zap.Error(err))
	http.Redirect(w, r, "/login?"+url.Values{"error": {err.Error()}}.Encode(), http.StatusSeeOther)
}
