package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/testkit/notifytest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

const hostile = "<b>\"x\"</b> & <!channel> *bold* <https://evil.example|click>\r\nBcc: eve@evil.example\r\n.\r\n\x1b[31m\u202eü"

// spelt is how hostile reads on one line.
const spelt = `<b>"x"</b> & <!channel> *bold* <https://evil.example|click>\r\nBcc: eve@evil.example\r\n.\r\n\x1b[31m\u202eü`

func hostileNotice() Notice {
	return Notice{
		Alert: "abc", Status: Firing, Summary: "It said " + hostile, Value: new(0.5), StartsAt: time.Now().UTC().Add(-time.Minute).Truncate(time.Second),
		Link:   "https://tarn.example/logs?filter=a%3Eb&tenant=main",
		Labels: map[string]string{NameLabel: "Errors", SeverityLabel: "critical", TenantLabel: "main", "service": hostile},
	}
}

func resolved(n Notice) Notice {
	n.Status, n.EndsAt = Resolved, n.StartsAt.Add(time.Second)
	return n
}

func deliver(t *testing.T, c Channel, notices ...Notice) {
	t.Helper()
	c.Name = "Test"
	require.NoError(t, c.Check())
	for _, n := range notices {
		require.Nil(t, c.send(t.Context(), "id-1", n))
	}
}

func decode[T any](t *testing.T, body []byte) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(body, &value), "%s", body)
	return value
}

func TestWebhookIsSignedAndExact(t *testing.T) {
	hook, n := notifytest.NewHook(t, nil), hostileNotice()
	deliver(t, Channel{Type: Webhook, URL: hook.URL + "/in", Secret: notifytest.Secret, Headers: map[string]string{"X-Key": "k"}}, n)
	got := hook.All()[0]
	mac := hmac.New(sha256.New, []byte("0123456789abcdef0123456789abcdef"))
	mac.Write([]byte("id-1." + got.Header.Get("webhook-timestamp") + "." + string(got.Body)))
	require.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), got.Header.Get("webhook-signature"))
	require.Equal(t, []string{"id-1", "k", "application/json"}, []string{got.Header.Get("webhook-id"), got.Header.Get("X-Key"), got.Header.Get("Content-Type")})
	payload := decode[struct {
		Type string
		Data Notice
	}](t, got.Body)
	require.Equal(t, "alert.firing", payload.Type)
	require.Equal(t, n, payload.Data)
}

func TestSlackGetsNoMarkupButTheLink(t *testing.T) {
	hook, huge := notifytest.NewHook(t, nil), hostileNotice()
	huge.Labels["service"], huge.Link = strings.Repeat("<é", 5000), "https://tarn.example/?"+strings.Repeat("&", 1000)
	deliver(t, Channel{Type: Slack, URL: hook.URL}, hostileNotice(), huge)
	type message struct {
		Text   string
		Mrkdwn *bool
		Blocks []struct {
			Type string
			Text struct{ Type, Text string }
		}
	}
	for _, request := range hook.All() {
		m := decode[message](t, request.Body)
		require.False(t, *m.Mrkdwn)
		require.NotContains(t, m.Text, "<")
		for i, limit := range []int{150, 3000} {
			require.Equal(t, "plain_text", m.Blocks[i].Text.Type)
			require.NotRegexp(t, "[<>\r\ufffd]", m.Blocks[i].Text.Text)
			require.LessOrEqual(t, len(m.Blocks[i].Text.Text), limit)
		}
	}
	m := decode[message](t, hook.All()[0].Body)
	require.Contains(t, m.Blocks[1].Text.Text, "\nLabel: service="+escapeForSlack(spelt))
	require.Equal(t, "<https://tarn.example/logs?filter=a%3Eb&amp;tenant=main|Open in Tarn>", m.Blocks[2].Text.Text)
	require.Len(t, decode[message](t, hook.All()[1].Body).Blocks, 2, "a link that Slack would refuse is left out")
}

func TestPagerDutyOpensAndClosesOneIncident(t *testing.T) {
	hook, n := notifytest.NewHook(t, nil), hostileNotice()
	n.Summary = strings.Repeat(hostile, 50)
	channel := Channel{Type: PagerDuty, URL: hook.URL, RoutingKey: "key"}
	deliver(t, channel, n, resolved(n))
	trigger := decode[struct {
		Action  string `json:"event_action"`
		Key     string `json:"dedup_key"`
		Payload struct{ Summary, Source, Severity string }
		Links   []struct{ Href string }
	}](t, hook.All()[0].Body)
	require.Equal(t, []string{"trigger", "abc", spelt, "critical", n.Link}, []string{trigger.Action, trigger.Key, trigger.Payload.Source, trigger.Payload.Severity, trigger.Links[0].Href})
	require.True(t, strings.HasPrefix(trigger.Payload.Summary, "[CRITICAL] Errors (service="+spelt+"): "), trigger.Payload.Summary)
	require.LessOrEqual(t, len(trigger.Payload.Summary), 1024)
	require.JSONEq(t, `{"routing_key": "key", "dedup_key": "abc", "event_action": "resolve"}`, string(hook.All()[1].Body))

	require.Nil(t, channel.Test(t.Context(), "main", ""))
	require.Contains(t, string(hook.Await(4)[3].Body), `"resolve"`, "a test leaves no incident open")
}

func TestEmailIsPlainTextInEveryMode(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	defer certified.Close()
	security := &tls.Config{Certificates: certified.TLS.Certificates}
	channel := func(box *notifytest.Mailbox, mode string) Channel {
		return Channel{Type: Mail, Email: &Email{
			Server: box.Address, TLS: mode, Username: "tarn", Password: notifytest.MailPassword, From: "Tarn <tarn@example.com>", To: []string{"Öps <ops@example.com>"},
		}}
	}
	stranger := notifytest.ListenSMTP(t, "127.0.0.1:0", security, false)
	require.Contains(t, channel(stranger, "").send(t.Context(), "1", hostileNotice()).Message, "certificate")
	mailTLS.RootCAs = x509.NewCertPool()
	mailTLS.RootCAs.AddCert(certified.Certificate())
	defer func() { mailTLS.RootCAs = nil }()
	for _, mode := range []string{startTLS, implicitTLS, noTLS} {
		box := notifytest.ListenSMTP(t, "127.0.0.1:0", security, mode == implicitTLS)
		deliver(t, channel(box, mode), hostileNotice())
		got := box.Await(1)[0]
		require.Equal(t, []any{"tarn", []string{"ops@example.com"}, mode != noTLS, ""}, []any{got.User, got.Recipients, got.Encrypted, got.Header.Get("Bcc")})
		require.Equal(t, "[CRITICAL] Errors (service="+spelt+")", got.Subject)
		require.Equal(t, "text/plain; charset=UTF-8", got.Header.Get("Content-Type"))
		require.Contains(t, got.Text, "\r\nLabel: service="+spelt+"\r\n\r\n"+hostileNotice().Link+"\r\n")
	}
	plain := notifytest.ListenSMTP(t, "127.0.0.1:0", nil, false)
	require.Contains(t, channel(plain, "").send(t.Context(), "1", hostileNotice()).Message, "STARTTLS")
	require.Empty(t, plain.All())
}

func TestARealAlertmanagerTakesOurAlerts(t *testing.T) {
	manager, n := notifytest.StartAlertmanager(t), hostileNotice()
	n.Labels["http.route"], n.Labels["http_route"], n.Labels["9 ü"] = "/a", "/b", "c"
	channel := Channel{Type: Alertmanager, URL: manager.URL}
	deliver(t, channel, n)
	first := manager.Firing()[0]
	require.Equal(t, map[string]string{
		NameLabel: "Errors", SeverityLabel: "critical", TenantLabel: "main", "service": hostile, "http_route_": "/a", "http_route": "/b", "___": "c",
	}, first.Labels)
	require.Equal(t, []any{"It said " + spelt, n.Link, n.StartsAt}, []any{first.Annotations["summary"], first.GeneratorURL, first.StartsAt})
	require.Greater(t, first.EndsAt.Sub(n.StartsAt), 5*RefreshInterval)

	channel.URL += "/api/v2/alerts"
	deliver(t, channel, n)
	require.Len(t, manager.Firing(), 1)
	deliver(t, channel, resolved(n))
	require.Empty(t, manager.Firing())
}

func TestFailuresAreNamedAndHoldNoSecret(t *testing.T) {
	elsewhere := notifytest.NewHook(t, nil)
	answering := func(status int) string {
		return notifytest.NewHook(t, func(header http.Header, _ notifytest.Request) int {
			header.Set("Location", elsewhere.URL)
			header.Set("Retry-After", "7")
			return status
		}).URL
	}
	box := notifytest.ListenSMTP(t, "127.0.0.1:0", nil, false)
	for address, cause := range map[string]string{
		answering(307): "follows no redirect", answering(403): "403 Forbidden", "http://" + tarntest.FreeAddress(): "connection refused", "http://" + box.Address: "not HTTP",
	} {
		address = strings.Replace(address, "//", "//user:hush1@", 1) + "/hush2?key=hush3"
		failure := Channel{Type: PagerDuty, URL: address, RoutingKey: "hush4"}.send(t.Context(), "1", hostileNotice())
		require.Contains(t, failure.Message, cause)
		require.NotContains(t, failure.Message, "hush")
	}
	require.Empty(t, elsewhere.All())
	require.Equal(t, 7*time.Second, Channel{Type: Slack, URL: answering(429)}.send(t.Context(), "1", hostileNotice()).RetryAfter)
	wrong := Channel{Type: Mail, Email: &Email{Server: box.Address, TLS: noTLS, Username: "tarn", Password: "hush5", From: "a@example.com", To: []string{"b@example.com"}}}
	require.Contains(t, wrong.send(t.Context(), "1", hostileNotice()).Message, "the password ******** is wrong")
}

// This asks the dialer's check alone, and opens no connection.
func TestLinkLocalAddressesAreRefused(t *testing.T) {
	require.ErrorContains(t, dialer.Control("tcp", "[fe80::1%lo]:80", nil), "link-local")
	require.NoError(t, dialer.Control("tcp", "127.0.0.1:80", nil))
}
