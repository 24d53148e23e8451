package notify

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/testkit/notifytest"
	"github.com/tarnhq/tarn/internal/testkit/shareddata"
)

func parse(t *testing.T, fields string) Channel {
	return decode[Channel](t, []byte(`{"name": "A", `+fields+`}`))
}

const (
	webhookFields = `"type": "webhook", "url": "https://ann:hush@hooks.example/hush?hush", "headers": {"Authorization": "hush"}, "secret": "` + notifytest.Secret + `"`
	emailFields   = `"type": "email", "email": {"server": "smtp.example:587", "username": "u", "password": "hush", "from": "a@example.com", "to": ["b@example.com"]}`
)

func TestMistakesAreNamed(t *testing.T) {
	for fields, mistake := range map[string]string{
		`"type": "sms"`:   "type: \"sms\" is none of",
		`"type": "slack"`: "url: a channel of the type slack needs it",
		`"type": "slack", "url": "hooks.example/hush"`:                        "url: it must be a URL",
		`"type": "slack", "url": "file:///hush"`:                              "url: it must be a URL",
		`"type": "slack", "url": "https://a.example", "routing_key": "hush"`:  "routing_key: a channel of the type slack has none",
		webhookFields + `, "secret": "hush"`:                                  "secret: it must be whsec_",
		webhookFields + `, "headers": {"X": "hush\r\nY: z"}`:                  "headers.X: its value holds a line break",
		webhookFields + `, "headers": {"Webhook-Id": "hush"}`:                 "Tarn sets this header",
		webhookFields + `, "match": [{"label":"a", "op":"=~", "value": "("}]`: "match[0].value:",
		webhookFields + `, "all_alerts": true, "match": [{"label": "a"}]`:     "give one or the other",
		emailFields + `, "email": {"server": "smtp.example"}`:                 "email.server: it must be a host and a port",
		emailFields + `, "email": {"tls": "none"}`:                            "email.tls: with none, the password",
		emailFields + `, "email": {"to": ["a@b.example, c@d.example"]}`:       "email.to[0]:",
	} {
		channel := parse(t, fields)
		err := channel.Check()
		require.ErrorContains(t, err, mistake)
		require.NotContains(t, err.Error(), "hush")
	}
}

func TestSecretsAreHiddenAndGoOnlyWhereTheyWent(t *testing.T) {
	check := func(fields, edit, mistake string) {
		t.Helper()
		stored := parse(t, fields)
		shown, err := json.Marshal(stored.WithoutSecrets())
		require.NoError(t, err)
		require.NotRegexp(t, "hush|whsec|ann", string(shown))
		require.Equal(t, parse(t, fields), stored, "hiding changes no stored channel")

		draft := decode[Channel](t, shown)
		require.NoError(t, json.Unmarshal([]byte(edit), &draft))
		draft.KeepSecrets(stored)
		if mistake != "" {
			require.ErrorContains(t, draft.Check(), mistake+": give it in full")
			return
		}
		require.NoError(t, json.Unmarshal([]byte(edit), &stored))
		require.Equal(t, stored, draft)
		require.NoError(t, draft.Check())
	}
	pagerDuty := `"type": "pagerduty", "routing_key": "hush"`
	check(webhookFields, `{"name": "B", "all_alerts": true}`, "")
	check(webhookFields, `{"headers": {"Authorization": "new"}}`, "")
	check(webhookFields, `{"url": "https://hooks.example/other"}`, "headers.Authorization")
	check(webhookFields, `{"url": "https://evil.example/********", "headers": null, "secret": "`+notifytest.Secret+`"}`, "url")
	check(webhookFields, `{"headers": {"X-Other": "********"}}`, "headers.X-Other")
	check(webhookFields, `{"type": "slack", "headers": null, "secret": ""}`, "url")
	check(pagerDuty, `{"name": "B"}`, "")
	check(pagerDuty, `{"url": "https://evil.example"}`, "routing_key")
	check(emailFields, `{"email": {"to": ["c@example.com"]}}`, "")
	check(emailFields, `{"email": {"server": "evil.example:587"}}`, "email.password")
	check(emailFields, `{"email": {"tls": "none"}}`, "email.password")
}

func TestTheExampleChannelsLoad(t *testing.T) {
	for name, value := range map[string]string{"PAGERDUTY_ROUTING_KEY": "key", "SLACK_WEBHOOK_URL": "https://slack.example/x", "SMTP_PASSWORD": "hush", "WEBHOOK_SECRET": notifytest.Secret} {
		t.Setenv(name, value)
	}
	r := newRig(t)
	keys, err := documents.KeySource{Directory: t.TempDir()}.Load(t.Context(), r.db)
	require.NoError(t, err)
	store := documents.NewStore(r.db, func() []string { return []string{"main"} }).WithKeys(keys).WithFiles(filepath.Join(shareddata.ProjectRoot(), "configs/channels"))
	channels, err := documents.Register(store, Channels)
	require.NoError(t, err)
	require.NoError(t, store.LoadFiles(r.ctx))
	status, err := store.FilesStatus(r.ctx, "main")
	require.NoError(t, err)
	require.Empty(t, status.Problems)
	require.Len(t, status.Documents, len(protocols))
	mail, err := channels.Get(r.ctx, "ops-mail")
	require.NoError(t, err)
	require.Equal(t, "hush", mail.Spec.Email.Password)
}
