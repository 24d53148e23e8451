package tarntest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// WithLogin are the arguments that turn login on in the built-in configuration.
var WithLogin = []string{
	"--set", "extensions.query.login=true",
	"--set", "receivers.otlp.protocols.http.auth.authenticator=control", "--set", "receivers.otlp.protocols.grpc.auth.authenticator=control",
}

// Password is that of every user whom LogIn adds.
const Password = "correct horse battery"

// Caller is a browser with its cookies, or a program with its token.
type Caller struct {
	Client *http.Client
	// API and OTLP are URLs, and Header goes with every request.
	API, OTLP string
	Header    http.Header

	s *Server
}

// Nobody has no credentials, and follows no redirect.
func (s *Server) Nobody() *Caller {
	jar, _ := cookiejar.New(nil) // it never fails
	client := &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &Caller{client, "http://" + s.API, "http://" + s.OTLPHTTP, http.Header{}, s}
}

// Bearer has a token.
func (s *Server) Bearer(secret string) *Caller {
	return s.Nobody().With("Authorization", "Bearer "+secret)
}

// NewToken has a new token, made by the command.
func (s *Server) NewToken(tenant, role string) *Caller {
	s.t.Helper()
	scope := "--tenant=" + tenant
	if tenant == "*" {
		scope = "--all-tenants"
	}
	return s.Bearer(strings.TrimSpace(s.Run("token", "create", role+" of "+tenant, "--role", role, scope)))
}

// LogIn adds a user with the command, and logs them in.
func (s *Server) LogIn(name string, roles ...string) *Caller {
	s.t.Helper()
	output, err := s.TryRun(Password+"\n", append([]string{"user", "add", "--password-stdin", name}, roles...)...)
	require.NoError(s.t, err, output)
	c := s.Nobody()
	c.Expect(`POST /api/v1/login {"name": "`+name+`", "password": "`+Password+`"}`, http.StatusOK, "")
	return c
}

// With returns a caller who also sends a header.
func (c *Caller) With(name, value string) *Caller {
	other := *c
	other.Header = c.Header.Clone()
	other.Header.Set(name, value)
	return &other
}

// Open sends "METHOD path body", and returns the reply unread.
func (c *Caller) Open(call string) *http.Response {
	c.s.t.Helper()
	words := append(strings.SplitN(call, " ", 3), "")
	if strings.HasPrefix(words[1], "/") {
		words[1] = c.API + words[1]
	}
	request, err := http.NewRequestWithContext(c.s.t.Context(), words[0], words[1], strings.NewReader(words[2]))
	require.NoError(c.s.t, err)
	request.Header = c.Header.Clone()
	reply, err := c.Client.Do(request)
	require.NoError(c.s.t, err)
	return reply
}

// Do is Open with the reply read, unless it is a stream.
func (c *Caller) Do(call string) Reply {
	c.s.t.Helper()
	reply := c.Open(call)
	defer reply.Body.Close()
	if reply.Header.Get("Content-Type") == "text/event-stream" {
		return Reply{reply.StatusCode, reply.Header, ""}
	}
	body, err := io.ReadAll(reply.Body)
	require.NoError(c.s.t, err)
	return Reply{reply.StatusCode, reply.Header, string(body)}
}

// Expect requires a status, and a part of the body.
func (c *Caller) Expect(call string, status int, part string) Reply {
	c.s.t.Helper()
	reply := c.Do(call)
	require.Equal(c.s.t, status, reply.Status, "%s: %s", call, reply.Body)
	require.Contains(c.s.t, reply.Body, part, call)
	return reply
}

// Query returns the call that runs some SQL.
func Query(sql string) string {
	body, _ := json.Marshal(map[string]string{"sql": sql}) // it has only strings
	return "POST /api/v1/sql " + string(body)
}

// Export sends a request once over OTLP/HTTP.
func (c *Caller) Export(request otlpdata.Request) Reply {
	c.s.t.Helper()
	body, err := request.MarshalProto()
	require.NoError(c.s.t, err)
	return c.With("Content-Type", "application/x-protobuf").Do("POST " + c.OTLP + "/v1/" + request.Signal.String() + " " + string(body))
}
