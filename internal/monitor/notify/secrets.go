package notify

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/control/documents"
)

// Hidden stands for a secret in replies. Sent back, it keeps that secret.
const Hidden = "********"

// eachSecret replaces each secret but the URL. It copies the headers and the e-mail settings first, so other copies of the channel do not change.
func (c *Channel) eachSecret(replace func(path, value string) string) {
	c.Secret = replace("secret", c.Secret)
	c.RoutingKey = replace("routing_key", c.RoutingKey)
	c.Headers = maps.Clone(c.Headers)
	for _, name := range slices.Sorted(maps.Keys(c.Headers)) {
		c.Headers[name] = replace("headers."+name, c.Headers[name])
	}
	if c.Email != nil {
		c.Email = new(*c.Email)
		c.Email.Password = replace("email.password", c.Email.Password)
	}
}

func (c Channel) secretsByPath() map[string]string {
	secrets := map[string]string{}
	c.eachSecret(func(path, value string) string {
		secrets[path] = value
		return value
	})
	return secrets
}

// hideURL treats all but the host as secret: Slack's path is, and others put keys in the query.
func hideURL(text string) string {
	address, err := url.Parse(text)
	if err != nil {
		return Hidden
	}
	origin := address.Scheme + "://" + address.Host
	isOnlyOrigin := address.User == nil && strings.TrimSuffix(text, "/") == origin
	if text == "" || isOnlyOrigin {
		return text
	}
	return origin + "/" + Hidden
}

// WithoutSecrets is the channel as an administrator sees it.
func (c Channel) WithoutSecrets() Channel {
	c.URL = hideURL(c.URL)
	c.eachSecret(func(_, value string) string {
		if value == "" {
			return ""
		}
		return Hidden
	})
	return c
}

// Outline is the channel as all others see it.
func (c Channel) Outline() Channel { return Channel{Name: c.Name, Type: c.Type} }

// destination is all that decides who gets the secrets.
func (c Channel) destination() [5]string {
	e := cmp.Or(c.Email, &Email{})
	return [...]string{string(c.Type), c.URL, e.Server, cmp.Or(e.TLS, startTLS), e.Username}
}

// KeepSecrets fills in what a draft left hidden, but only if it would go where it went before.
// Otherwise an administrator could have a secret sent to a server of their own, and read it there.
func (c *Channel) KeepSecrets(current Channel) {
	if c.Type == current.Type && strings.Contains(c.URL, Hidden) && c.URL == hideURL(current.URL) {
		c.URL = current.URL
	}
	if c.destination() != current.destination() {
		return
	}
	stored := current.secretsByPath()
	c.eachSecret(func(path, value string) string {
		if value == Hidden {
			return cmp.Or(stored[path], Hidden)
		}
		return value
	})
}

func (c Channel) checkNothingHidden() error {
	secrets := c.secretsByPath()
	secrets["url"] = c.URL
	for _, path := range slices.Sorted(maps.Keys(secrets)) {
		if strings.Contains(secrets[path], Hidden) {
			return documents.At(path, "give it in full: a hidden value is kept only while the channel's address stays the same, and Tarn has the key of its secrets")
		}
	}
	return nil
}

// redact takes the secrets out of a message, which may repeat what a server echoed.
func (c Channel) redact(message string) string {
	secrets := slices.Collect(maps.Values(c.secretsByPath()))
	if address, err := url.Parse(c.URL); err == nil {
		password, _ := address.User.Password()
		secrets = append(secrets, c.URL, address.Path, address.EscapedPath(), address.RawQuery, address.User.Username(), password)
	}
	if e := c.Email; e != nil && e.Password != "" {
		encode := base64.StdEncoding.EncodeToString
		secrets = append(secrets, encode([]byte(e.Password)), encode([]byte("\x00"+e.Username+"\x00"+e.Password)))
	}
	// The longest go first, since one may contain another.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		if len(secret) > len("/") {
			message = strings.ReplaceAll(message, secret, Hidden)
		}
	}
	return message
}
