package e2e

import (
	"archive/zip"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/testkit/notifytest"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

// hush is in every secret of these tests.
const hush = "hushhush"

const otherKey = "TARN_SECRET_KEY=another key, of 32 characters or more"

func secretHook(url string) string {
	return webhookAt(url+"/"+hush) + `, "headers": {"Authorization": "Bearer ` + hush + `"}`
}

func testChannel(id string) string { return "POST " + alertsAPI + "/channels/" + id + "/test" }

// filesHolding lists the files under the directories that have any of the texts.
func filesHolding(t *testing.T, texts []string, directories ...string) (found []string) {
	for _, directory := range directories {
		require.NoError(t, filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			for _, text := range texts {
				if strings.Contains(string(content), text) {
					found = append(found, path)
				}
			}
			return err
		}))
	}
	return found
}

var secretTexts = []string{hush, notifytest.Secret}

func TestChannelsSecretsNeedAKeyThatNoBackupHas(t *testing.T) {
	t.Parallel()
	s, hook, backup := tarntest.Start(t), notifytest.NewHook(t, nil), filepath.Join(t.TempDir(), "backup")
	local := s.Nobody()
	local.Expect(putChannel("hook", secretHook(hook.URL)), 200, "")
	local.Expect(putChannel("down", secretHook("http://"+tarntest.FreeAddress())), 200, "")
	local.Expect(putChannel("pager", `"type": "pagerduty", "url": "`+hook.URL+`", "routing_key": "`+hush+`"`), 200, "")
	local.Expect(putChannel("mail", `"type": "email", "email": {"server": "`+tarntest.FreeAddress()+`", "username": "u", "password": "`+hush+`", "from": "a@example.com", "to": ["b@example.com"]}`), 200, "")
	const always = `"query": {"type": "sql", "expression": "SELECT 1 AS value"}, "threshold": "0", "channels": `
	local.Expect(putRule("failing", always+`["down", "mail"]`), 200, "")
	awaitReply(s, local, "/channels/down/deliveries", "connection refused")
	require.Contains(t, s.Run("backup", backup), "control/secret.key")
	control := filepath.Join(s.DataDir, "control")
	key := must(os.ReadFile(filepath.Join(control, "secret.key")))
	require.Equal(t, fs.FileMode(0o600), must(os.Stat(filepath.Join(control, "secret.key"))).Mode())
	require.Empty(t, filesHolding(t, secretTexts, control, backup))
	require.Equal(t, []string{filepath.Join(control, "secret.key")}, filesHolding(t, []string{strings.TrimSpace(string(key))}, control, backup))
	s.Stop()

	// Without the key, Tarn says so, keeps the notices, and takes a channel that is saved again.
	s = tarntest.New(t)
	local = s.Nobody()
	require.Regexp(t, `(?s)the channel "hook" of the tenant main.*copy the old control/secret.key`, s.Run("restore", backup))
	s.Start()
	require.Contains(t, s.Log(), `Nothing can be sent to the channel "hook" of the tenant main: its secrets are encrypted with the key`)
	local.Expect("GET "+alertsAPI+"/channels/hook", 200, `"problem":"its secrets`)
	local.Expect(testChannel("hook"), 200, "TARN_SECRET_KEY")
	local.Expect(putRule("new", always+`["hook"]`), 200, "")
	awaitReply(s, local, "/channels/hook/deliveries", "TARN_SECRET_KEY")
	saveAgain := strings.Replace(putChannel("down", secretHook(hook.URL)), `{"spec"`, `{"version": 1, "spec"`, 1)
	require.NotContains(t, local.Expect(saveAgain, 200, "").Body, "problem")
	hook.Await(1)
	s.Stop()

	// The key is put back. With another as the setting, that one alone is needed from then on.
	keyFile := filepath.Join(s.DataDir, "control", "secret.key")
	require.NoFileExists(t, keyFile)
	require.NoError(t, os.WriteFile(keyFile, key, 0o600))
	s.Env = []string{otherKey}
	s.Start()
	require.Equal(t, "Bearer "+hush, hook.Await(2)[1].Header.Get("Authorization"))
	s.Stop()
	for _, path := range must(filepath.Glob(filepath.Join(s.DataDir, "control", "secret*.key"))) {
		require.NoError(t, os.Remove(path))
	}
	s.Start()
	require.NotContains(t, local.Expect("GET "+alertsAPI+"/channels", 200, "pager").Body, "problem")
	local.Expect(testChannel("down"), 200, `"delivered":true`)
	require.NotContains(t, s.Log(), hush)
}

// storeClearChannels writes as release 2ca1197 did: one channel that stays, and a large one that is deleted.
func storeClearChannels(db *sql.DB, schema, url string) {
	const row = " VALUES ('channel', 'main', $1, 1, '', 1, 'ann', $2)"
	for id, name := range map[string]string{"old": "old", "gone": strings.Repeat(hush, 3000)} {
		must(db.Exec("INSERT INTO "+schema+"document"+row, id, fmt.Sprintf(`{"name": %q, %s}`, name, secretHook(url))))
		must(db.Exec("INSERT INTO "+schema+"document_version"+row, id, fmt.Sprintf(`{"name": %q, "type": "webhook", "url": "%s/********"}`, id, url)))
	}
	must(db.Exec("DELETE FROM " + schema + "document WHERE id = 'gone'"))
	must(db.Exec("DELETE FROM " + schema + "document_version WHERE id = 'gone'"))
}

func openFormat1(t *testing.T, name string) (fs.FS, storedSecrets) {
	stored := must(zip.OpenReader(inProject("testdata/format-1/" + name)))
	t.Cleanup(func() { _ = stored.Close() })
	var secrets storedSecrets
	require.NoError(t, json.Unmarshal(must(fs.ReadFile(stored, "secrets.json")), &secrets))
	return stored, secrets
}

// withClearChannels is a server on a directory of format 1.
func withClearChannels(t *testing.T, url string) (*tarntest.Server, storedSecrets) {
	s := tarntest.New(t, withLogin("extensions::maintenance::retention::max_age: 0")...)
	stored, secrets := openFormat1(t, "directory.zip")
	require.NoError(t, os.CopyFS(s.DataDir, must(fs.Sub(stored, "data"))))
	db := must(sql.Open("sqlite", filepath.Join(s.DataDir, "control", "control.sqlite")))
	storeClearChannels(db, "", url)
	require.NoError(t, db.Close())
	require.NotEmpty(t, filesHolding(t, secretTexts, filepath.Join(s.DataDir, "control")))
	return s, secrets
}

func TestSecretsOfAnEarlierReleaseAreErasedAtTheStart(t *testing.T) {
	t.Parallel()
	hook := notifytest.NewHook(t, nil)
	s, secrets := withClearChannels(t, hook.URL)
	s.Start()
	require.Empty(t, filesHolding(t, secretTexts, filepath.Join(s.DataDir, "control")))
	s.Nobody().With("Cookie", secrets.Cookie).Expect(testChannel("old"), 200, `"delivered":true`)
	require.Equal(t, "Bearer "+hush, hook.Await(1)[0].Header.Get("Authorization"))
}

func TestARestoreEndsLoginsAndListsTokens(t *testing.T) {
	t.Parallel()
	s, secrets := withClearChannels(t, "http://"+tarntest.FreeAddress())
	backup, earlier := filepath.Join(t.TempDir(), "backup"), must(os.ReadFile(filepath.Join(s.DataDir, "control", "control.sqlite")))
	s.Run("backup", backup)
	require.Empty(t, filesHolding(t, secretTexts, backup), "though no start has encrypted them")

	// The backup gets the control database as the earlier release would have copied it.
	var manifest map[string]any
	require.NoError(t, json.Unmarshal(must(os.ReadFile(filepath.Join(backup, "manifest.json"))), &manifest))
	require.NoError(t, os.WriteFile(filepath.Join(backup, "control-1.sqlite"), earlier, 0o600))
	size, checksum, err := blob.Copy(t.Context(), io.Discard, blob.ReadOnly(backup), "control-1.sqlite")
	require.NoError(t, err)
	manifest["control"] = map[string]any{"path": "control-1.sqlite", "size": size, "xxh64": catalog.FormatChecksum(checksum)}
	require.NoError(t, os.WriteFile(filepath.Join(backup, "manifest.json"), must(json.Marshal(manifest)), 0o600))

	restored := tarntest.New(t, s.Args...)
	require.Regexp(t, `(?s)Would end \d logins?\..*Would bring back 2 tokens.*sender +main +ingest.*sender +shop +ingest`, restored.Run("restore", "--dry-run", backup))
	control := gjson.Get(restored.Run("restore", "--json", backup), "control")
	require.Positive(t, control.Get("logins_ended").Int())
	require.JSONEq(t, `["main", "shop"]`, control.Get("tokens.#.tenant").Raw)
	restored.Start()
	restored.Nobody().With("Cookie", secrets.Cookie).Expect(countLogs, http.StatusUnauthorized, "")
	restored.Nobody().Expect(logInAs("bob", secrets.Password), http.StatusOK, "")
	restored.Bearer(secrets.Senders["main"]).Expect(countLogs, http.StatusForbidden, "only sends telemetry")

	s.Run("backup", backup)
	require.Empty(t, filesHolding(t, secretTexts, backup))
}

// awaitKey allows for a bucket that was too slow for the node's first try.
func (n node) awaitKey() {
	n.AwaitReady()
	n.Await("the key", func() bool {
		log := n.Log()
		return !strings.Contains(log, "could not be read or made") || strings.Contains(log, "has been read from the bucket")
	})
}

func TestAScaledLakeWithNoKeyKeepsOneInItsBucketOnServices(t *testing.T) {
	t.Parallel()
	hook, c := notifytest.NewHook(t, nil), storedCluster(t)
	stored, secrets := openFormat1(t, "postgres.zip")
	must(servicetest.Connect(t, c.database).Exec(string(must(fs.ReadFile(stored, "dump.sql")))))
	db := servicetest.Connect(t, c.database)
	storeClearChannels(db, "tarn_control.", hook.URL)
	inTable := func() bool {
		must(db.Exec("CHECKPOINT"))
		var file []byte
		require.NoError(t, db.QueryRow("SELECT pg_read_binary_file(pg_relation_filepath('tarn_control.document'))").Scan(&file))
		return strings.Contains(string(file), hush)
	}
	require.True(t, inTable())
	first, second := c.launch("replica"), c.launch("replica")
	first.awaitKey()
	second.awaitKey()
	ann := func(n node) *tarntest.Caller { return n.Nobody().With("Cookie", secrets.Cookie) }
	first.Await("the scrub", func() bool { return !inTable() })
	ann(first).Expect(putChannel("new", secretHook(hook.URL)), 200, "")
	for _, n := range []node{first, second} {
		ann(n).Expect(testChannel("old"), 200, `"delivered":true`)
		ann(n).Expect(testChannel("new"), 200, `"delivered":true`)
	}
	second.Stop()
	first.Stop()

	// A key that is given later takes over.
	first.Env = append(first.Env, otherKey)
	first.Start()
	ann(first).Expect(testChannel("new"), 200, `"delivered":true`)
	second.Start()
	ann(second).Expect(testChannel("new"), 200, "which this Tarn lacks")
}

func TestTheKeyInTheBucketIsLeftAloneOnServices(t *testing.T) {
	t.Parallel()
	s3 := servicetest.StartS3(t)
	hook, c := notifytest.NewHook(t, nil), &cluster{t: t, database: servicetest.StartPostgres(t).Fresh(), bucket: s3.Fresh()}
	token := c.run("token", "create", "ops", "--role=admin", "--all-tenants")
	s, bucket := c.start("maintainer"), c.openBucket()
	s.awaitKey()
	key := must(bucket.ReadControl(t.Context(), "secret.key"))
	admin := s.Bearer(token)
	admin.Expect(putChannel("hook", secretHook(hook.URL)), 200, "")
	require.NoError(t, bucket.CreateControl(t.Context(), "secret.key", []byte("that of a node which came too late")))
	read := admin.Do(tarntest.Query("SELECT * FROM read_text('" + bucket.Root() + "_control/secret.key')"))
	require.Equal(t, http.StatusBadRequest, read.Status, read.Body)
	s.Stop()
	require.Empty(t, filesHolding(t, []string{strings.TrimSpace(string(key))}, s.DataDir))
	for object := range bucket.List(t.Context()) { // the sweep, a rebuild, a migration and a backup go by this
		require.NotContains(t, object.Key, "secret")
	}
	require.NotContains(t, c.run("maintain")+c.run("verify"), "secret")
	require.Equal(t, key, must(bucket.ReadControl(t.Context(), "secret.key")))

	s3.Stop()
	s.Start()
	s3.Start()
	s.Await("the key", func() bool { return strings.Contains(admin.Do(testChannel("hook")).Body, `"delivered":true`) })
}

func TestAMigrationCarriesSecretsToTheNewKeyOnServices(t *testing.T) {
	t.Parallel()
	hook, c, old := notifytest.NewHook(t, nil), storedCluster(t), tarntest.Start(t)
	old.Nobody().Expect(putChannel("hook", secretHook(hook.URL)), 200, "")
	admin := old.NewToken("main", "admin").Header.Get("Authorization")
	old.Stop()
	c.configure(old)
	migrate := append([]string{"migrate"}, c.configs("--to")...)
	require.Regexp(t, `(?s)the channel "hook".*Give every new node the old Tarn's key`, old.Run(migrate...))
	old.Env = append(old.Env, otherKey)
	require.NotContains(t, old.Run(migrate...), "the channel")

	s := tarntest.New(t, append(c.configs("--config"), "--config", inProject("configs/replica.yaml"))...)
	c.configure(s)
	s.Env = append(s.Env, otherKey)
	s.Start()
	s.Nobody().With("Authorization", admin).Expect(testChannel("hook"), 200, `"delivered":true`)
}
