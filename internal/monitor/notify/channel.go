package notify

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net"
	"net/mail"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/tarnhq/tarn/internal/control/documents"
)

// Type is a channel's protocol.
type Type string

// The types.
const (
	Webhook      Type = "webhook"
	Slack        Type = "slack"
	PagerDuty    Type = "pagerduty"
	Mail         Type = "email"
	Alertmanager Type = "alertmanager"
)

// Channel is somewhere that notices go.
type Channel struct {
	Name string `json:"name" minLength:"1" maxLength:"200"`
	Type Type   `json:"type" enum:"webhook,slack,pagerduty,email,alertmanager"`

	URL        string            `json:"url,omitempty" maxLength:"2000" doc:"For all but email. Replies hide all but its scheme and host"`
	Headers    map[string]string `json:"headers,omitempty" maxProperties:"20" doc:"For webhook and alertmanager. Replies hide the values"`
	Secret     string            `json:"secret,omitempty" maxLength:"200" doc:"Signs a webhook: whsec_, then 24 to 64 random bytes in base64"`
	RoutingKey string            `json:"routing_key,omitempty" maxLength:"200" doc:"The key of a PagerDuty integration"`
	Email      *Email            `json:"email,omitempty"`

	AllAlerts    bool     `json:"all_alerts,omitempty" doc:"Take every alert of the tenant, and not only those of the rules that name this channel"`
	Match        Matchers `json:"match,omitempty" doc:"Take the alerts whose labels match, whether or not their rule names this channel"`
	ServerAlerts bool     `json:"server_alerts,omitempty" doc:"Take the alerts about the whole server too, or those that match. It needs the role admin in all tenants"`
}

// Email is an SMTP server and the recipients.
type Email struct {
	Server   string   `json:"server" maxLength:"300" doc:"A host and a port"`
	TLS      string   `json:"tls,omitempty" enum:"starttls,implicit,none" doc:"By default starttls, which the server must offer"`
	Username string   `json:"username,omitempty" maxLength:"300"`
	Password string   `json:"password,omitempty" maxLength:"1000"`
	From     string   `json:"from" maxLength:"300"`
	To       []string `json:"to" minItems:"1" maxItems:"50"`
}

// Channels is the kind of document.
var Channels = documents.Kind[Channel]{
	Name: "channel", Check: (*Channel).Check, Title: func(c Channel) string { return c.Name },
	WithoutSecrets: Channel.WithoutSecrets, Environment: true,
}

// Takes returns the test of whether the channel gets an alert. Its arguments are the alert's labels, whether the
// alert's rule names this channel, and whether the alert is about the whole server.
func (c Channel) Takes() func(labels map[string]string, named, server bool) bool {
	matches := c.Match.Compile()
	return func(labels map[string]string, named, server bool) bool {
		if server {
			return c.ServerAlerts && (named || matches(labels))
		}
		return named || c.AllAlerts || len(c.Match) > 0 && matches(labels)
	}
}

// Check says what is wrong with a channel. It repeats no secret.
func (c *Channel) Check() error {
	if strings.TrimSpace(c.Name) == "" {
		return documents.At("name", "it must not be empty")
	}
	if _, known := protocols[c.Type]; !known {
		return documents.At("type", "%q is none of webhook, slack, pagerduty, email and alertmanager", c.Type)
	}
	if c.AllAlerts && len(c.Match) > 0 {
		return documents.At("match", "with all_alerts it would have no effect; give one or the other")
	}
	return cmp.Or(c.checkFields(), c.checkNothingHidden(), c.checkURL(), c.checkHeaders(), c.checkSecret(),
		documents.Within("email", c.Email.check()), c.Match.Check("match"))
}

func (c *Channel) checkFields() error {
	for _, field := range []struct {
		name             string
		given            bool
		needed, optional []Type
	}{
		{"url", c.URL != "", []Type{Webhook, Slack, Alertmanager}, []Type{PagerDuty}},
		{"headers", len(c.Headers) > 0, nil, []Type{Webhook, Alertmanager}},
		{"secret", c.Secret != "", nil, []Type{Webhook}}, // checkSecret says how to make one
		{"routing_key", c.RoutingKey != "", []Type{PagerDuty}, nil},
		{"email", c.Email != nil, []Type{Mail}, nil},
	} {
		needed := slices.Contains(field.needed, c.Type)
		switch {
		case needed && !field.given:
			return documents.At(field.name, "a channel of the type %s needs it", c.Type)
		case field.given && !needed && !slices.Contains(field.optional, c.Type):
			return documents.At(field.name, "a channel of the type %s has none", c.Type)
		}
	}
	return nil
}

func (c *Channel) checkURL() error {
	if c.URL == "" {
		return nil
	}
	address, err := url.Parse(c.URL)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return documents.At("url", "it must be a URL that starts with https:// or http://")
	}
	return nil
}

func (c *Channel) checkHeaders() error {
	for _, name := range slices.Sorted(maps.Keys(c.Headers)) {
		lower := strings.ToLower(name)
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return documents.At("headers", "a header's name must be one word, as in Authorization")
		case !httpguts.ValidHeaderFieldValue(c.Headers[name]):
			return documents.At("headers."+name, "its value holds a line break or a control character")
		case lower == "host" || strings.HasPrefix(lower, "content-") || strings.HasPrefix(lower, "webhook-"):
			return documents.At("headers."+name, "Tarn sets this header itself")
		}
	}
	return nil
}

func (c *Channel) checkSecret() error {
	const least, most = 24, 64
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(c.Secret, "whsec_"))
	if c.Type == Webhook && (err != nil || len(key) < least || len(key) > most) {
		return documents.At("secret", "it must be whsec_, then %d to %d random bytes in base64; `echo whsec_$(openssl rand -base64 32)` makes one", least, most)
	}
	return nil
}

func (e *Email) check() error {
	if e == nil {
		return nil
	}
	host, _, err := e.hostAndPort()
	switch {
	case err != nil:
		return documents.At("server", "it must be a host and a port, as in smtp.example.com:587")
	case (e.Username == "") != (e.Password == ""):
		return documents.At("password", "give both a username and a password, or neither")
	case e.Password != "" && e.TLS == noTLS && host != "localhost" && !net.ParseIP(host).IsLoopback():
		return documents.At("tls", "with none, the password would cross the network unencrypted")
	case len(e.To) == 0:
		return documents.At("to", "it needs an address")
	}
	for i, address := range append([]string{e.From}, e.To...) {
		if _, err := mail.ParseAddress(address); err != nil {
			path := "from"
			if i > 0 {
				path = fmt.Sprintf("to[%d]", i-1)
			}
			return documents.At(path, "%q is not one e-mail address", address)
		}
	}
	return nil
}
