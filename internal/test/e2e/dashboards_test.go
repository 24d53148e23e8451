package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

func TestDashboardsThroughTheAPI(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, tarntest.WithLogin...)
	s.Run("tenant", "add", "acme")
	editor, viewer, stranger, operator := s.NewToken("main", "editor"), s.NewToken("main", "viewer"), s.NewToken("acme", "admin"), s.NewToken("*", "viewer")
	const path = "/api/v1/dashboards"
	editor.Expect("POST "+path+` {"spec": {"title": "On call", "panels": [{"type": "logs"}]}}`, 200, `"grid":{"x":0,"y":0,"width":12,"height":8}`)
	export := viewer.Expect("GET "+path+"/on-call", 200, `"version":1`).Body
	changed := "PUT " + path + "/on-call " + strings.Replace(export, "On call", "On duty", 1)
	viewer.Expect(changed, 403, "editor")
	editor.Expect(changed, 200, `"version":2`)
	editor.Expect(changed, 409, "which token editor of main saved")
	editor.Expect("PUT "+path+`/x {"spec": {"title": "X", "panels": [{"type": "bars"}]}}`, 400, "panels[0].query: a bars panel needs")
	viewer.Expect("GET "+path+"/on-call/versions", 200, "On call")

	stranger.Expect("GET "+path+"/on-call/versions", 404, "no dashboard")
	stranger.Expect("POST "+path+"/import "+export, 200, `"tenant":"acme"`)
	stranger.With("Content-Type", "application/json").Expect("POST "+path+"/import?if_taken=keep_both "+export, 200, `"id":"on-call-2"`)
	stranger.Expect("DELETE "+path+"/on-call", 200, "")
	viewer.Expect("GET "+path, 200, "On duty")

	const health = `POST /api/v1/panels/run {"panel": {"type": "table", "query": {"sql": "FROM lake_tables"}}}`
	operator.Expect("GET "+path+"/lake", 200, "built_in")
	operator.Expect(health, 200, "small_files")
	stranger.Expect("GET "+path+"/lake", 404, "no dashboard")
	stranger.Expect(health, 400, "lake_tables")
	viewer.Expect(`POST /api/v1/panels/variables {"variables": [{"name": "v", "values": ["a"]}], "chosen": {"v": ["b"]}}`, 400, "not among the values")
}

func TestFilesAreFollowedAndSurviveAMistake(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	s := tarntest.Start(t, "--set", "extensions.control.files="+directory)
	write := func(content string) {
		require.NoError(t, os.WriteFile(filepath.Join(directory, "a.yaml"), []byte(content), 0o600))
	}
	const good = "kind: dashboard\nid: a\nspec:\n  title: From Git\n"
	write(good)
	s.Await("the dashboard", func() bool { return strings.Contains(s.Get("/api/v1/dashboards"), "From Git") })
	write(good + "  panels:\n    - type: pie\n")
	s.Await("the mistake", func() bool { return strings.Contains(s.Log(), "a.yaml:6: panels[0].type") })
	s.Stop()
	s.Start()
	require.Contains(t, s.Get("/api/v1/dashboards/a"), "From Git")
	require.Contains(t, s.Get("/api/v1/files"), `"problems":[{"file":"a.yaml","line":6,`)
	require.NoError(t, os.Remove(filepath.Join(directory, "a.yaml")))
	s.Await("its removal", func() bool { return !strings.Contains(s.Get("/api/v1/dashboards"), "From Git") })
}

func TestDocumentedDashboardsLoad(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, "--set", "extensions.control.files="+inProject("configs/files"))
	require.Contains(t, s.Get("/api/v1/dashboards/checkout"), `"source":"file"`)
	var status struct {
		Problems []struct{ File, Cause string }
	}
	require.NoError(t, json.Unmarshal([]byte(s.Get("/api/v1/files")), &status))
	for _, problem := range status.Problems {
		require.Contains(t, problem.Cause, "environment variable", problem.File)
	}
	imported := 0
	for _, block := range slices.Concat(codeBlocks(t, "docs/dashboards.md", "yaml"), codeBlocks(t, "docs/files.md", "yaml")) {
		if strings.HasPrefix(block, "kind: dashboard") {
			s.Nobody().Expect("POST /api/v1/dashboards/import?if_taken=keep_both "+block, 200, "")
			imported++
		}
	}
	require.Positive(t, imported)
}
