package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/api/apiclient"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

const serversTenants = `[{"name": "from_the_server"}]`

func (s *shell) writeOperatorKey(key string) {
	path := lake.Directory(s.directory).OperatorKey()
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(s.t, os.WriteFile(path, []byte(key), 0o600))
}

// useDefaultDirectory leaves TARN_DATA_DIR empty, which means ./data.
func (s *shell) useDefaultDirectory() {
	s.useDirectory("")
	s.directory = "data"
}

func TestANamedLakeThatIsFreeIsOpenedDirectly(t *testing.T) {
	s := newShell(t).withLake()
	unrelated := s.serve(replyWith(serversTenants))
	require.Contains(t, s.ok("tenant", "list"), "main")
	require.Empty(t, unrelated.take())
	require.False(t, lake.Directory(s.directory).IsInUse())
}

func TestALockedLakeIsReachedThroughItsHolder(t *testing.T) {
	s := newShell(t)
	s.holdLake()
	s.fails("another process has "+s.directory+" open, and nothing answers at "+os.Getenv("TARN_HTTP"), "tenant", "list")

	holder := s.serve(replyWith(serversTenants))
	require.Contains(t, s.ok("tenant", "list"), "from_the_server")
	sent := holder.takeOne().header
	require.NotEmpty(t, sent.Get(apiclient.LockHeader))
	require.Equal(t, lake.Directory(s.directory).LockToken(), sent.Get(apiclient.LockHeader))
	require.Empty(t, sent.Get("Authorization"))

	s.writeOperatorKey("the-key")
	s.ok("tenant", "list")
	require.Equal(t, "Bearer the-key", holder.takeOne().header.Get("Authorization"))

	t.Setenv("TARN_TOKEN", "my-token")
	s.ok("tenant", "list")
	require.Equal(t, "Bearer my-token", holder.takeOne().header.Get("Authorization"))
}

func TestWithNoLakeNamedARunningTarnComesFirst(t *testing.T) {
	s := newShell(t)
	s.useDefaultDirectory()
	s.withLake()
	require.Contains(t, s.ok("tenant", "list"), "main", "nothing runs, so it is ./data")

	running := s.serve(replyWith(serversTenants))
	require.Contains(t, s.ok("tenant", "list"), "from_the_server")
	require.Empty(t, running.takeOne().header.Get(apiclient.LockHeader))

	// A refusal is not a reason to change some other lake.
	s.serve(refuseWith(http.StatusUnauthorized, "log in"))
	s.fails("set TARN_TOKEN", "tenant", "list")
	s.serve(refuseWith(http.StatusServiceUnavailable, "the catalog is down"))
	s.fails("the catalog is down", "tenant", "list")
}

func TestTheKeyInTheDefaultDirectoryIsSentOnlyOnceItIsNeeded(t *testing.T) {
	s := newShell(t)
	s.useDefaultDirectory()
	s.holdLake()
	s.writeOperatorKey("the-key")
	holder := s.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer the-key" {
			refuseWith(http.StatusUnauthorized, "log in")(w, r)
			return
		}
		fmt.Fprint(w, serversTenants)
	})
	require.Contains(t, s.ok("tenant", "list"), "from_the_server")
	require.Len(t, holder.take(), 2)

	t.Setenv("TARN_TOKEN", "a-wrong-token")
	s.fails("set TARN_TOKEN", "tenant", "list")
	require.Len(t, holder.take(), 1)
}

func TestSomeCommandsNeedTarnStopped(t *testing.T) {
	s := newShell(t)
	s.holdLake()
	holder := s.serve(replyWith("{}"))
	for _, args := range [][]string{{"repair", "rebuild-catalog"}, {"migrate", "--to", "yaml:extensions::lake::directory: elsewhere"}} {
		require.ErrorIs(t, s.run(args...).err, lake.ErrLocked, args)
	}
	require.Empty(t, holder.take())
}

func TestNoCommandCreatesALakeByAccident(t *testing.T) {
	s := newShell(t)
	for _, line := range []string{"verify", "maintain", "backup copy", "files --table logs", "repair reindex", "repair rebuild-catalog", "user list", "tenant add shop"} {
		s.fails("there is no lake in "+s.directory, strings.Fields(line)...)
		require.NoDirExists(t, s.directory, line)
	}
}

func TestAConfigurationSaysWhereTheLakeIs(t *testing.T) {
	s := newShell(t).withLake()
	s.ok("tenant", "add", "shop")
	t.Setenv("CONFIGURED", s.directory)
	s.useDirectory(t.TempDir())
	require.NoError(t, os.WriteFile("tarn.yaml", []byte("extensions: {lake: {directory: '${env:CONFIGURED}'}}"), 0o600))

	require.Contains(t, s.ok("tenant", "list", "--config", "tarn.yaml"), "shop")
	s.fails("extensions::lake: ", "tenant", "list", "--config", "yaml:extensions::lake::folder: x")
	s.fails("absent.yaml", "tenant", "list", "--config", "absent.yaml")
}

func TestWithJSONAnErrorIsJSONToo(t *testing.T) {
	s := newShell(t)
	for _, args := range [][]string{{"maintain", "polish"}, {"verify", "--config", "absent.yaml"}, {"verify"}} {
		require.Empty(t, s.fails("Error: ", args...).stdout)
		got := s.fails("Error: ", append(args, "--json")...)
		var printed map[string]string
		require.NoError(t, json.Unmarshal([]byte(got.stdout), &printed), args)
		require.Equal(t, map[string]string{"error": got.err.Error()}, printed)
	}
}

func TestWhatEachCommandAsksOfARunningTarn(t *testing.T) {
	s := newShell(t)
	s.useDefaultDirectory()
	s.stdin = "correct horse\n"
	running := s.serve(replyWith("null"))
	check := func(line, wantLine, wantBody string) {
		t.Helper()
		s.ok(strings.Fields(line)...)
		got := running.takeOne()
		require.Equal(t, wantLine, got.line)
		if wantBody == "" {
			require.Empty(t, got.body)
		} else {
			require.JSONEq(t, wantBody, got.body)
		}
	}
	check("maintain", "POST /api/v1/maintenance/run", `{"task": "cycle"}`)
	check("maintain flush", "POST /api/v1/maintenance/run", `{"task": "flush"}`)
	check("verify", "POST /api/v1/maintenance/verify", `{}`)
	check("repair quarantine --dry-run", "POST /api/v1/maintenance/quarantine", `{"dry_run": true}`)
	check("repair reindex --dry-run", "POST /api/v1/maintenance/reindex", `{"dry_run": true}`)
	absolute, err := filepath.Abs("copy")
	require.NoError(t, err)
	check("backup copy", "POST /api/v1/maintenance/backup", fmt.Sprintf(`{"directory": %q}`, absolute))
	check("files --table logs", "POST /api/v1/maintenance/files", `{"table": "logs"}`)
	check("files --table logs --tenant shop --snapshot 0 --from now-2h --to now-1h --hold 3h", "POST /api/v1/maintenance/files",
		`{"table": "logs", "tenant": "shop", "snapshot": 0, "from": "now-2h", "to": "now-1h", "hold": "3h"}`)

	check("tenant add shop", "POST /api/v1/tenants", `{"name": "shop"}`)
	check("tenant list", "GET /api/v1/tenants", "")
	check("user list", "GET /api/v1/users", "")
	check("user add ann viewer shop=admin --password-stdin", "POST /api/v1/users", `{"name": "ann", "password": "correct horse", "roles": {"*": "viewer", "shop": "admin"}}`)
	check("user password a/b --password-stdin", "PATCH /api/v1/users/a%2Fb", `{"password": "correct horse"}`)
	check("user role ann shop=none", "PATCH /api/v1/users/ann", `{"roles": {"shop": ""}}`)
	check("user remove ann", "DELETE /api/v1/users/ann", "")
	check("token list", "GET /api/v1/tokens", "")
	check("token create cart --tenant shop", "POST /api/v1/tokens?tenant=shop", `{"name": "cart", "role": "ingest"}`)
	check("token create all --all-tenants --role viewer --lifetime 90d", "POST /api/v1/tokens?tenant=", `{"name": "all", "role": "viewer", "all_tenants": true, "lifetime": "90d"}`)
	check("token revoke 7", "DELETE /api/v1/tokens/7", "")
}

func TestAMistakeInTheCommandLineSendsNothing(t *testing.T) {
	s := newShell(t)
	s.useDefaultDirectory()
	running := s.serve(replyWith("{}"))
	for line, cause := range map[string]string{
		"user":                                "name one of list, add, password, role, remove",
		"token":                               "name one of list, create, revoke",
		"tenant":                              "name one of add, list",
		"repair":                              "name a repair",
		"user add ann":                        "at least 2",
		"user add ann admin --password-stdin": "standard input has no password",
		"token create a --tenant b --all-tenants": "none of the others",
		"maintain polish":                         `there is no task "polish"`,
		"files":                                   `"table" not set`,
		"migrate":                                 `"to" not set`,
		"sql --format xml 1":                      `--format is "xml"`,
		"logs --limit -1":                         "must not be negative",
		"logs --follow --to now":                  "none of the others",
		"trace xyz":                               "xyz",
		"import":                                  "at least 1",
		"import --signal events -":                "--signal: ",
		"import absent.json":                      "nothing was sent",
		"demo --history -1h":                      "cannot be negative",
		"demo --end-incident-after -1h":           "before it starts",
		"mcp extra":                               "unknown command",
	} {
		s.fails(cause, strings.Fields(line)...)
		require.Empty(t, running.take(), line)
	}
}

func TestVersion(t *testing.T) {
	require.Equal(t, "tarn version 1.2.3\n", newShell(t).ok("--version"))
}
