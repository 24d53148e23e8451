package e2e

import (
	"archive/zip"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/tarnhq/tarn/internal/ai/assistant"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/testkit/providertest"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

var writeStoredData = flag.String("write-stored-data", "", "the directory in testdata/ into which TestWriteStoredData writes")

// With these settings, a flush of fileRows makes a file and one of fewer is inlined.
const fileRows = 20

// storedInput has, for each step of the writer, what each tenant sends before it.
func storedInput() (steps []map[string][]otlpdata.Request) {
	g := storedGenerator(1)
	for step, size := range []int{fileRows, fileRows, fileRows, fileRows, fileRows, 4, 4} {
		sent := map[string][]otlpdata.Request{"main": {ordersAt(step)}, "shop": {g.Request(otlpdata.Logs, size)}}
		for _, signal := range telemetrytest.Signals {
			sent["main"] = append(sent["main"], g.Request(signal, size))
		}
		steps = append(steps, sent)
	}
	pending := steps[len(steps)-1] // gets a request that is long enough for the log to compress
	pending["shop"] = append(pending["shop"], telemetrytest.NamedLogs("long", 500, telemetrytest.Epoch.Add(time.Minute)))
	return steps
}

func ordersAt(step int) otlpdata.Request {
	metrics := pmetric.NewMetrics()
	metric := metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	metric.SetName(storedMetric)
	point := metric.SetEmptyGauge().DataPoints().AppendEmpty()
	point.SetTimestamp(pcommon.NewTimestampFromTime(telemetrytest.Epoch.Add(time.Duration(step+1) * time.Minute)))
	point.SetIntValue(1 << step)
	return otlpdata.FromMetrics(metrics)
}

func TestWriteStoredData(t *testing.T) {
	if *writeStoredData == "" {
		t.Skip("`make fixture` runs this")
	}
	into := inProject(filepath.Join("testdata", *writeStoredData))
	require.NoDirExists(t, into, "what a release has stored is never replaced; name another")
	input, embedded, shared := t.TempDir(), t.TempDir(), t.TempDir()
	steps := storedInput()
	for step, sent := range steps {
		for tenant, requests := range sent {
			for i, request := range requests {
				writeFile(t, filepath.Join(input, tenant, fmt.Sprintf("%d-%d.%s", step, i, request.Signal)), must(request.MarshalProto()))
			}
		}
	}

	model := providertest.Start(t, "anthropic")
	s := storedOnDisk(t, model)
	s.DataDir = filepath.Join(embedded, "data")
	fillStored(t, s, model, steps, embedded)
	s.Kill() // and the last step stays in the log
	require.NoError(t, os.Remove(filepath.Join(s.DataDir, "telemetry", "reserve")))

	c := storedCluster(t)
	s = c.storedNode(model)
	fillStored(t, s, model, steps, shared)
	s.Stop()
	dump, err := exec.Command(servicetest.PostgresProgram(t, "pg_dump"), "--no-owner", "--inserts", c.database).Output()
	require.NoError(t, err)
	writeFile(t, filepath.Join(shared, "dump.sql"), regexp.MustCompile(`(?m)^\\(un)?restrict .*`).ReplaceAll(dump, nil)) // those are for psql alone
	bucket := c.openBucket()
	for object, err := range bucket.List(t.Context()) {
		require.NoError(t, err)
		writeFile(t, filepath.Join(shared, "bucket", object.Key), must(blob.Get(t.Context(), bucket, object.Key)))
	}

	require.NoError(t, os.MkdirAll(into, 0o755))
	for name, directory := range map[string]string{"input.zip": input, "directory.zip": embedded, "postgres.zip": shared} {
		file := must(os.Create(filepath.Join(into, name)))
		archive := zip.NewWriter(file)
		require.NoError(t, archive.AddFS(os.DirFS(directory)))
		require.NoError(t, archive.Close())
		require.NoError(t, file.Close())
	}
}

func writeFile(t *testing.T, path string, content []byte) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, content, 0o644))
}

// fillStored leaves, for each table, a merged file, a fresh one, inlined rows, and a step that it does not flush.
func fillStored(t *testing.T, s *tarntest.Server, model *providertest.Server, steps []map[string][]otlpdata.Request, into string) {
	s.Start()
	s.Run("tenant", "add", "shop")
	ann := s.LogIn("ann", "*=admin")
	s.LogIn("bob", "shop=viewer")
	secrets := storedSecrets{Cookie: ann.Client.Jar.Cookies(must(url.Parse(ann.API)))[0].String(), Password: tarntest.Password, Senders: map[string]string{}}
	for _, tenant := range storedTenants {
		secrets.Senders[tenant] = strings.TrimSpace(s.Run("token", "create", "sender", "--tenant", tenant))
	}
	var revoked struct{ ID, Secret string }
	require.NoError(t, json.Unmarshal([]byte(ann.Expect(`POST /api/v1/tokens {"name": "revoked", "role": "viewer"}`, http.StatusOK, "").Body), &revoked))
	ann.Expect("DELETE /api/v1/tokens/"+revoked.ID, http.StatusOK, "")
	secrets.Revoked = revoked.Secret
	ann.Expect(`PUT /api/v1/dashboards/kept {"spec": {"title": "First", "panels": []}}`, http.StatusOK, "")
	ann.Expect(`PUT /api/v1/dashboards/kept {"version": 1, "spec": {"title": "Second", "panels": [{"type": "table", "query": {"sql": "SELECT count(*) FROM logs"}}]}}`, http.StatusOK, "")
	ann.Expect(putRule("kept", `"query": {"type": "sql", "expression": "SELECT count(*) AS value FROM logs"}, "threshold": "0"`), http.StatusOK, "")
	secrets.Conversation = chatter{ann, t, s, model}.turn(assistant.TurnRequest{Question: "What is stored?"}, calls("query_sql", `{"sql": "SELECT 1"}`), says("Three tables.")).ID
	writeFile(t, filepath.Join(into, "secrets.json"), must(json.MarshalIndent(secrets, "", " ")))

	for step, sent := range steps {
		for tenant, requests := range sent {
			for _, request := range requests {
				require.Equal(t, http.StatusOK, s.Bearer(secrets.Senders[tenant]).Export(request).Status)
			}
		}
		switch len(steps) - step {
		case 4:
			s.Run("maintain", "flush")
			s.Run("maintain", "cycle")
		case 2:
			s.Run("maintain", "rollup")
			s.Await("the rule", func() bool { return strings.Contains(ann.Do("GET "+alertsAPI+"/history").Body, "firing") })
		case 1:
		default:
			s.Run("maintain", "flush")
		}
	}
}
