package queryextension

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/backend"
)

// Config is the configuration of the query extension.
type Config struct {
	// Server has the Collector's usual HTTP settings, such as endpoint, tls and auth.
	Server confighttp.ServerConfig `mapstructure:",squash"`
	// Lake is the lake extension to read.
	Lake component.ID `mapstructure:"lake"`
	// Login makes every caller log in or send a token, which Control checks.
	Login   bool         `mapstructure:"login"`
	Control component.ID `mapstructure:"control"`
	// PublicURL is where people reach Tarn, for links, cookies and single sign-on. By default it is the endpoint.
	PublicURL string `mapstructure:"public_url"`
	// Insecure allows an endpoint beyond loopback with no login.
	Insecure bool `mapstructure:"insecure"`
	// AllowedHosts are the names, besides localhost and IP addresses, by which Tarn may be reached with no login.
	AllowedHosts []string `mapstructure:"allowed_hosts"`
	// Timeout is the deadline of a query, from its arrival to the last byte of its result.
	Timeout time.Duration `mapstructure:"timeout"`
	// MaxRows is the number of rows after which a result is truncated.
	MaxRows int64 `mapstructure:"max_rows"`
	// Assistant is the model that the chat page investigates with.
	Assistant AssistantConfig `mapstructure:"assistant"`

	_ struct{} // keeps literals keyed, so that fields can be added
}

// Validate implements xconfmap.Validator.
func (c *Config) Validate() error {
	endpoint := c.Server.NetAddr.Endpoint
	host, _, err := net.SplitHostPort(endpoint)
	switch {
	case err != nil:
		return fmt.Errorf("endpoint %q must be a host and a port, as in 127.0.0.1:7480", endpoint)
	case !httpapi.IsLoopback(host) && !c.Login && !c.isGuarded() && !c.Insecure:
		return fmt.Errorf("endpoint %s is not on loopback and there is no login, so anyone who reaches it could read all telemetry; "+
			"set login: true, or set insecure: true if the network is trusted", endpoint)
	case c.isGuarded() && c.Server.Auth.Get().Config.AuthenticatorID.Type() == backend.DefaultControlID.Type():
		return errors.New("as auth, the control extension admits only senders of telemetry; set login: true in its place")
	case c.PublicURL != "" && !siteURL.MatchString(c.PublicURL):
		return fmt.Errorf("public_url %q must be a scheme and a host with no path, as in https://tarn.example.com", c.PublicURL)
	case c.Timeout < time.Millisecond:
		return fmt.Errorf("timeout is %s and must be at least 1ms; give it a unit, as in 30s", c.Timeout)
	case c.MaxRows < 1 || c.MaxRows > 1<<40:
		return errors.New("max_rows must be from 1 to 2^40")
	}
	return nil
}

var siteURL = regexp.MustCompile(`^https?://[^/?#@\s]+/?$`)

func (c *Config) isGuarded() bool { return c.Server.Auth.HasValue() }

func (c *Config) site() backend.Site {
	own := url.URL{Scheme: "http", Host: c.Server.NetAddr.Endpoint}
	if c.Server.TLS.HasValue() {
		own.Scheme = "https"
	}
	if host := own.Hostname(); host == "" || net.ParseIP(host).IsUnspecified() {
		own.Host = net.JoinHostPort("localhost", own.Port())
	}
	return backend.Site{URL: cmp.Or(strings.TrimSuffix(c.PublicURL, "/"), own.String()), Login: c.Login}
}
