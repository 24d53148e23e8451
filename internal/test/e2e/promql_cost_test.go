package e2e

import (
	"database/sql"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

const (
	endlessSubquery = "max_over_time(g[1y:1ms])"
	pastSubquery    = "the query is past the limit on subquery steps"
	pastPromQLShare = "the query is past the limit on PromQL memory"
)

// storeGauge gives g some series, which have been there for a quarter of an hour.
func storeGauge(s *tarntest.Server, series int) {
	all := pmetric.NewMetrics()
	g := all.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	g.SetName("g")
	points := g.SetEmptyGauge().DataPoints()
	for id := range series {
		for age := time.Minute; age < 15*time.Minute; age += 4 * time.Minute {
			point := points.AppendEmpty()
			point.SetTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(-age)))
			point.Attributes().PutStr("a", strconv.Itoa(id))
			point.SetIntValue(1)
		}
	}
	s.Send(otlpdata.FromMetrics(all))
	s.Maintain("flush")
}

func doubleLabel(times int) string {
	return strings.Repeat("label_join(", times) + "g" + strings.Repeat(`, "a", "", "a", "a")`, times)
}

func promQLRule(promQL string) string {
	return fmt.Sprintf(`"threshold": "0", "query": {"type": "promql", "expression": %q}`, promQL)
}

func promQLPanel(promQL string) string {
	return fmt.Sprintf(`{"title": "a", "type": "table", "query": {"promql": %q}}`, promQL)
}

func TestCostlyPromQLIsRefusedAtEveryEntry(t *testing.T) {
	t.Parallel()
	s := tarntest.New(t)
	s.Env = append(s.Env, "TARN_MEMORY=512MiB")
	s.Start()
	storeGauge(s, 1000)
	local := s.Nobody()
	agent := local.Agent()
	hugePattern := `g{a=~"` + strings.Repeat("x{1000}", 1000) + `"}`
	for _, c := range []struct {
		promQL, message string
		// saving is the status of that. What is too costly only for the series that are stored can be saved.
		saving int
	}{
		{endlessSubquery, pastSubquery, 400},
		{doubleLabel(40), "the query is past the limit on", 400},
		{hugePattern, "the query is past the limit on the size of regular expressions", 400},
		{"max_over_time(vector(1)[1h:1ms])", pastPromQLShare, 400},
		{doubleLabel(16), pastPromQLShare, 200},
		{"max_over_time(g[1m:5ms])", pastPromQLShare, 200},
		{"topk by (a) (1e9, g)", pastPromQLShare, 200},
	} {
		query := url.QueryEscape(c.promQL)
		local.Expect("GET /prometheus/api/v1/query?query="+query, 422, c.message)
		local.Expect("GET /api/v1/metrics/query?step=1m&query="+query, 422, "the query is past the limit on")
		require.Contains(t, agent.Fail("query_promql", fmt.Sprintf(`{"query": %q}`, c.promQL)), "the query is past the limit on")
		running, saved := 400, c.message
		if c.saving == 200 {
			running, saved = 422, ""
		}
		local.Expect(`POST /api/v1/panels/run {"panel": `+promQLPanel(c.promQL)+`}`, running, c.message)
		local.Expect(`POST `+alertsAPI+`/preview {"rule": {"name": "a", `+promQLRule(c.promQL)+`}}`, running, "the query is past the limit on")
		id := "r" + strconv.Itoa(len(c.promQL))
		local.Expect(putRule(id, promQLRule(c.promQL)), c.saving, saved)
		local.Expect(`PUT /api/v1/dashboards/`+id+` {"spec": {"title": "a", "panels": [`+promQLPanel(c.promQL)+`]}}`, c.saving, saved)
		if c.saving == 200 {
			local.Expect("DELETE "+alertsAPI+"/rules/"+id, 200, "")
		}
	}
	local.Expect("GET /prometheus/api/v1/series?match[]="+url.QueryEscape(hugePattern), 422, "regular expressions")
	local.Expect("GET /prometheus/api/v1/query_exemplars?query="+url.QueryEscape(hugePattern), 422, "regular expressions")
	local.Expect(fmt.Sprintf(`POST /api/v1/panels/variables {"variables": [{"name": "v", "label": "a", "filter": %q}]}`, hugePattern), 400, "regular expressions")
	repeated := promQLPanel(`g{a=~"` + strings.Repeat("$v", 100_000) + `"}`)
	local.Expect(`POST /api/v1/panels/run {"variables": [{"name": "v", "values": ["`+strings.Repeat("x", 100_000)+`"]}], "panel": `+repeated+`}`, 400, "with its variables filled in")

	// Each of these takes most of PromQL's share, so they run in turn.
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			reply, err := tarntest.Do(http.MethodGet, "http://"+s.API+"/prometheus/api/v1/query?query="+url.QueryEscape("count(max_over_time(g[50s:40ms]))"), nil)
			assert.NoError(t, err)
			assert.Contains(t, reply.Body, `"1000"`)
		})
	}
	clients.Wait()
	local.Expect("GET /api/v1/metrics/query?query="+url.QueryEscape(`max_over_time(last_over_time(g{a="1"}[5m])[30d:5m] offset -5m)`), 200, `"value":1`)

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
	require.NoError(t, err)
	peakKiB := must(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])))
	t.Logf("at most %d MiB were resident", peakKiB>>10)
	require.Less(t, peakKiB, 512<<10)
}

func TestAStoredRuleOrPanelThatCanNeverRunFailsByItself(t *testing.T) {
	t.Parallel()
	const harmless = "max_over_time(g[5m:1m])"
	files := t.TempDir()
	writeRule := func(promQL string) {
		rule := `{"kind": "rule", "id": "filed", "spec": {"name": "filed", "every": "1s", ` + promQLRule(promQL) + `}}`
		require.NoError(t, os.WriteFile(filepath.Join(files, "rule.yaml"), []byte(rule), 0o600))
	}
	writeRule(harmless)
	s := tarntest.Start(t, "--set", "extensions.control.files="+files)
	local := s.Nobody()
	storeGauge(s, 1)
	local.Expect("GET "+alertsAPI+"/rules/filed", 200, harmless)
	local.Expect(putRule("stored", promQLRule(harmless)), 200, "")
	local.Expect(`PUT /api/v1/dashboards/stored {"spec": {"title": "a", "panels": [`+promQLPanel(harmless)+`]}}`, 200, "")
	s.Stop()

	// An earlier release stored such documents.
	writeRule(endlessSubquery)
	control := must(sql.Open("sqlite", lake.Directory(s.DataDir).Control()))
	_, err := control.ExecContext(t.Context(), "UPDATE document SET spec = replace(spec, ?, ?)", harmless, endlessSubquery)
	require.NoError(t, err)
	require.NoError(t, control.Close())

	s.Start()
	local.Expect(putRule("sound", promQLRule("g")), 200, "")
	s.Await("two rules to fail, and one to fire", func() bool {
		rules := gjson.Get(s.Get(alertsAPI), "rules")
		fails := func(id string) bool { return strings.Contains(rules.Get(`#(id=="`+id+`")`).Raw, pastSubquery) }
		return fails("stored") && fails("filed") && rules.Get(`#(id=="sound").state`).Str == "firing"
	})
	require.Contains(t, s.Log(), pastSubquery, "the file's mistake is logged")
	local.Expect("GET /api/v1/dashboards/stored", 200, endlessSubquery)
	local.Expect(`POST /api/v1/panels/run {"panel": `+promQLPanel(endlessSubquery)+`}`, 400, pastSubquery)
	s.Stop()
}
