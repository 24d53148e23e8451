package e2e

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func logInAs(name, password string) string {
	return `POST /api/v1/login {"name": "` + name + `", "password": "` + password + `"}`
}

// borrowCertificate writes out the one that Go's test servers have for loopback.
func borrowCertificate(t *testing.T) (certFile, keyFile string, trusting http.RoundTripper) {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	certFile, keyFile = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	require.NoError(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	require.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return certFile, keyFile, lender.Client().Transport
}

func TestServerConfigurationFromItsFirstStart(t *testing.T) {
	t.Parallel()
	s := tarntest.New(t, "--config", inProject("configs/server.yaml"))
	certFile, keyFile, transport := borrowCertificate(t)
	site := "https://" + s.API
	s.Env = []string{
		"TARN_LISTEN=" + s.API, "TARN_LISTEN_OTLP_GRPC=" + s.OTLPGRPC, "TARN_LISTEN_OTLP_HTTP=" + s.OTLPHTTP,
		"TARN_URL=" + site, "TARN_HTTP=" + site, "TARN_TLS_CERT=" + certFile, "TARN_TLS_KEY=" + keyFile, "SSL_CERT_FILE=" + certFile,
	}
	overTLS := func(c *tarntest.Caller) *tarntest.Caller {
		c.API, c.OTLP, c.Client.Transport = site, "https://"+s.OTLPHTTP, transport
		return c
	}
	s.Launch()
	s.Await("the start", func() bool { return strings.Contains(s.Log(), "Everything is ready") })
	secret := regexp.MustCompile(site + `/setup#(\w+)`).FindStringSubmatch(s.Log())[1]
	ann, setUp := overTLS(s.Nobody()), `POST /api/v1/setup {"name": "Ann", "password": "`+tarntest.Password+`", "secret": "`
	ann.Expect("GET /api/v1/me", 200, `"needs_setup":true`)
	ann.Expect(setUp+`guess"}`, 403, "not the set-up link")
	ann.Expect(`POST /api/v1/setup {"name": "ann", "password": "short", "secret": "`+secret+`"}`, 400, "at least 10 characters")
	require.Regexp(t, `^__Host-tarn_login=\w+; Path=/; Max-Age=604\d+; HttpOnly; Secure; SameSite=Lax$`, ann.Expect(setUp+secret+`"}`, 200, "").Header.Get("Set-Cookie"))
	overTLS(s.Nobody()).Expect(setUp+secret+`"}`, 409, "set up already")
	ann.Expect("GET /api/v1/me", 200, `"needs_setup":false,"name":"ann","tenants":[{"name":"main","role":"admin"}]`)

	const createToken = `POST /api/v1/tokens {"name": "shop", "role": "ingest"}`
	ann.With("Origin", "https://other.test").Expect(createToken, 403, "cross-origin")
	ann.With("Sec-Fetch-Site", "same-site").Expect(createToken, 403, "cross-origin")
	var token struct{ Secret string }
	require.NoError(t, json.Unmarshal([]byte(ann.With("Origin", site).Expect(createToken, 200, "").Body), &token))
	logs := telemetrytest.NamedLogs("a", 3, time.Now())
	require.Equal(t, []int{401, 200}, []int{overTLS(s.Nobody()).Export(logs).Status, overTLS(s.Bearer(token.Secret)).Export(logs).Status})
	s.Run("maintain", "flush")
	ann.Expect(tarntest.Query("SELECT count(*) FROM logs"), 200, "[[3]]")
	require.NotContains(t, ann.Expect("GET /api/v1/tokens", 200, `"created_by":"ann"`).Body, token.Secret)
	s.Stop()
	written := s.Log()
	for _, path := range laketest.OnDisk(t, filepath.Join(s.DataDir, "control"), "") {
		written += string(must(os.ReadFile(path)))
	}
	require.Contains(t, written, "$argon2id$", "the database is among them")
	require.NotRegexp(t, token.Secret+"|"+tarntest.Password, written)
}

func TestLoginsEndWhenTheyShould(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, tarntest.WithLogin...)
	root, laptop, phone := s.LogIn("root", "admin"), s.LogIn("bob", "main=editor"), s.Nobody()
	const read = "GET /api/v1/logs"
	cookie, _, _ := strings.Cut(phone.Expect(logInAs("BOB", tarntest.Password), 200, "").Header.Get("Set-Cookie"), ";")
	phone.Expect("POST /api/v1/logout", 200, "")
	s.Nobody().With("Cookie", cookie).Expect(read, 401, "the login has ended")

	phone.Expect(logInAs("bob", tarntest.Password), 200, "")
	phonesID := strings.Split(laptop.Expect("GET /api/v1/me/logins", 200, `"current":true`).Body, `"`)[3]
	root.Expect("DELETE /api/v1/me/logins/"+phonesID, 404, "")
	laptop.Expect("DELETE /api/v1/me/logins/"+phonesID, 200, "")
	phone.Expect(read, 401, "")

	phone.Expect(logInAs("bob", tarntest.Password), 200, "")
	laptop.Expect(`POST /api/v1/me/password {"current": "a guess", "new": "another password"}`, 403, "current password is wrong")
	laptop.Expect(`POST /api/v1/me/password {"current": "`+tarntest.Password+`", "new": "another password"}`, 200, "")
	phone.Expect(read, 401, "")
	laptop.Expect(read, 200, "")
	root.Expect("DELETE /api/v1/members/bob", 200, "")
	laptop.Expect(read, 403, "needs the role viewer")
	root.Expect(`PUT /api/v1/members/bob {"role": "viewer"}`, 200, "")
	laptop.Expect(read, 200, "")
	root.Expect("DELETE /api/v1/users/bob", 200, "")
	laptop.Expect(read, 401, "")
	root.Expect("DELETE /api/v1/users/root", 409, "last administrator")
	root.Expect(`PATCH /api/v1/users/root {"roles": {"*": "viewer"}}`, 409, "last administrator")
	for _, entry := range []string{`"actor":"root","tenant":"*","action":"user.delete","target":"bob"`, `"actor":"local","tenant":"main","action":"user.set_role","target":"bob (editor)"`, "user.set_password"} {
		root.Expect("GET /api/v1/audit", 200, entry)
	}

	s.Stop()
	s.Args = append([]string{"--set", "extensions.control.login_lifetime=1s"}, tarntest.WithLogin...)
	s.Start()
	root.Expect(read, 200, "")
	cookie, _, _ = strings.Cut(phone.Expect(logInAs("root", tarntest.Password), 200, "").Header.Get("Set-Cookie"), ";")
	s.Await("the login's expiry", func() bool { return s.Nobody().With("Cookie", cookie).Do(read).Status == 401 })
}

func TestGuessesAreThrottled(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, tarntest.WithLogin...)
	s.LogIn("ann", "admin")
	for _, name := range []string{"ann", "absent"} {
		reply := s.Nobody().Expect(logInAs(name, "a wrong guess"), 401, "the name or the password is wrong")
		for guesses := 1; reply.Status == 401; guesses++ {
			require.Less(t, guesses, 10)
			reply = s.Nobody().Do(logInAs(name, "a wrong guess"))
		}
		require.Equal(t, 429, reply.Status)
		require.NotEmpty(t, reply.Header.Get("Retry-After"))
	}
}

func TestRevokedTokenStopsAtOnceAndEndsItsStreams(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, tarntest.WithLogin...)
	sender, reader, logs := s.NewToken("main", "ingest"), s.NewToken("main", "viewer"), telemetrytest.NamedLogs("a", 1, time.Now())
	require.Equal(t, []int{200, 401}, []int{sender.Export(logs).Status, reader.Export(logs).Status})
	tail := reader.Open("GET /api/v1/logs/tail")
	defer tail.Body.Close()
	require.Equal(t, 200, tail.StatusCode)
	for _, id := range regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}`).FindAllString(s.Run("token", "list"), -1) {
		s.Run("token", "revoke", id)
	}
	require.Equal(t, 401, sender.Export(logs).Status)
	reader.Expect("GET /api/v1/logs", 401, "revoked")
	giveUp := time.AfterFunc(tarntest.WaitTimeout, func() { _ = tail.Body.Close() })
	_, _ = io.Copy(io.Discard, tail.Body)
	require.True(t, giveUp.Stop(), "the stream went on")
	brief := s.Bearer(strings.TrimSpace(s.Run("token", "create", "brief", "--role=viewer", "--lifetime=1s")))
	s.Await("the token's expiry", func() bool { return brief.Do("GET /api/v1/logs").Status == 401 })
}

func TestAStreamEndsWhenItsUserLosesARole(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, tarntest.WithLogin...)
	root, bob := s.LogIn("root", "admin"), s.LogIn("bob", "editor")
	tail := bob.Open("GET /api/v1/logs/tail")
	defer tail.Body.Close()
	require.Equal(t, 200, tail.StatusCode)
	root.Expect(`PATCH /api/v1/users/bob {"roles": {"*": "viewer"}}`, 200, "")
	giveUp := time.AfterFunc(tarntest.WaitTimeout, func() { _ = tail.Body.Close() })
	_, _ = io.Copy(io.Discard, tail.Body)
	require.True(t, giveUp.Stop(), "the stream went on")
}

func TestLostPasswordIsResetRunningOrNotAndSurvivesARestore(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, tarntest.WithLogin...)
	reset := func() string {
		return regexp.MustCompile(`password is (\w+)`).FindStringSubmatch(s.Run("user", "password", "ann"))[1]
	}
	ann, sender := s.LogIn("ann", "admin"), s.NewToken("main", "ingest")
	password := reset()
	ann.Expect("GET /api/v1/users", 401, "")
	ann.Expect(logInAs("ann", password), 200, "")
	for reason, args := range map[string]string{
		"there is no user": "user password bob", "none of viewer": "user add bob owner", "there is no tenant": "user add bob shop=viewer", "has the name": "user add ANN viewer",
		"cannot be a user's name": "user add a/b viewer", "must be a lowercase": "tenant add Shop", "exists": "tenant add main", "ingest, viewer": "token create a --role=boss",
	} {
		require.Contains(t, s.Fail(strings.Fields(args)...), reason)
	}
	s.Stop()
	password = reset()
	s.Run("tenant", "add", "shop")
	require.Contains(t, s.Run("user", "role", "ann", "shop=viewer"), "admin in all tenants, viewer in shop")
	s.Start()
	backup := t.TempDir()
	s.Run("backup", backup)
	s.Stop()
	s.DataDir = filepath.Join(t.TempDir(), "restored")
	s.Run("restore", backup)
	s.Start()
	ann.Expect(logInAs("ann", password), 200, "")
	ann.Expect("GET /api/v1/tenants", 200, `"name":"shop"`)
	require.Equal(t, 200, sender.Export(telemetrytest.NamedLogs("a", 1, time.Now())).Status)
}
