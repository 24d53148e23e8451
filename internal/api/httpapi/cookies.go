package httpapi

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/control/accounts"
)

const (
	loginCookie = "tarn_login"
	ssoCookie   = "tarn_sso"
)

// exchange is a request and its reply, for the few typed handlers that deal in cookies and addresses.
type exchange struct {
	w http.ResponseWriter
	r *http.Request
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) exchange { return ctx.Value(exchangeKey{}).(exchange) }

func clientOf(ctx context.Context) accounts.Client {
	r := exchangeOf(ctx).r
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	// One machine usually has a whole /64.
	if address, err := netip.ParseAddr(host); err == nil && address.Is6() && !address.IsLoopback() {
		host = netip.PrefixFrom(address, 64).Masked().String()
	}
	return accounts.Client{Address: host, UserAgent: r.UserAgent()}
}

func (s *server) isHTTPS() bool { return strings.HasPrefix(s.SiteURL, "https:") }

// cookieName has the prefix by which browsers keep a sibling domain from setting the cookie.
func (s *server) cookieName(name string) string {
	if s.isHTTPS() {
		return "__Host-" + name
	}
	return name
}

// setCookie removes it if the time has passed. It is Lax, so that a link in an alert opens logged in; protect stops forged writes.
func (s *server) setCookie(ctx context.Context, name, value string, expires time.Time) {
	http.SetCookie(exchangeOf(ctx).w, &http.Cookie{
		Name: s.cookieName(name), Value: value, Path: "/", MaxAge: max(int(time.Until(expires).Seconds()), -1),
		HttpOnly: true, Secure: s.isHTTPS(), SameSite: http.SameSiteLaxMode,
	})
}
