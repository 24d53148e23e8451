package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

const (
	withBatch    = "processors::batch: {timeout: 10ms}\nservice::pipelines::logs::processors: [batch]\n"
	withSampling = "processors::tail_sampling: {decision_wait: 1s, policies: [{name: all, type: always_sample}]}\nservice::pipelines::traces::processors: [tail_sampling]\n"
)

func TestAPipelineThatWouldLoseItsTenantIsRefused(t *testing.T) {
	t.Parallel()
	s := tarntest.New(t)
	for yaml, cause := range map[string]string{
		withBatch:    "the processor batch in the pipeline logs acknowledges data",
		withSampling: "the processor tail_sampling in the pipeline traces acknowledges data",
		"receivers::host_metrics: {scrapers: {memory: }}\nservice::pipelines::metrics::receivers: [otlp, host_metrics]": "the receiver host_metrics in the pipeline metrics takes no token",
		"receivers::jaeger::protocols: {grpc: {endpoint: '" + tarntest.FreeAddress() + "'}, thrift_compact: {endpoint: '" + tarntest.FreeAddress() + "'}}\n" +
			"service::pipelines::traces::receivers: [jaeger]": "the protocol thrift_compact of the receiver jaeger",
	} {
		require.Contains(t, s.Fail(append([]string{"validate"}, withLogin(yaml)...)...), cause)
		require.Contains(t, s.Fail(withLogin(yaml)...), cause)
	}
	s.Run(append([]string{"validate"}, withLogin("receivers: {zipkin: {auth: {authenticator: control}}, jaeger: {protocols: {grpc: , thrift_http: }}}\n"+
		"service::pipelines::traces::receivers: [zipkin, jaeger]")...)...)
	s.Run("validate", "--config", inProject("configs/local.yaml"), "--config", "yaml:"+withBatch) // login is off
}

func TestAReloadRefusesSuchAPipelineAndItsRemedyWorks(t *testing.T) {
	t.Parallel()
	overrides := filepath.Join(t.TempDir(), "overrides.yaml")
	require.NoError(t, os.WriteFile(overrides, []byte("{}"), 0o600))
	s := tarntest.Start(t, append(withLogin("{}"), "--config", overrides)...)
	reload := func(yaml string) string {
		require.NoError(t, os.WriteFile(overrides, []byte(yaml), 0o600))
		s.Await("the start", func() bool { return strings.Contains(s.Log(), "Everything is ready") })
		before := len(s.Log())
		s.Signal(syscall.SIGHUP)
		s.Await("the reload", func() bool { return strings.Contains(s.Log()[before:], "Everything is ready") })
		return s.Log()[before:]
	}
	s.Run("tenant", "add", "shop")
	sender, monitor := s.NewToken("shop", "ingest").With("X-Scope-OrgID", "shop"), s.NewToken("*", "viewer")
	awaitRows := func(tenant, table string) {
		s.Await(table+" in "+tenant, func() bool {
			return strings.Contains(monitor.With("Tarn-Tenant", tenant).Do(tarntest.Query("SELECT count(*) > 0 FROM "+table)).Body, "[[true]]")
		})
	}

	complaint := reload(withBatch)
	require.Contains(t, complaint, "goes on with the old one")
	require.Equal(t, http.StatusOK, sender.Export(telemetrytest.NamedLogs("a", 1, time.Now())).Status)
	awaitRows("shop", "logs")

	require.Contains(t, complaint, "Take it out, or do that work in a Collector of each tenant")
	require.NotContains(t, complaint, "tenant: main", "that would give it the rows of shop")

	const warning = "one tenant gets what the tokens of every tenant send"
	const withHosts = "receivers::host_metrics: {scrapers: {memory: }}\nservice::pipelines::metrics::receivers: [otlp, host_metrics]\n"
	complaint = reload(withHosts)
	remedy := regexp.MustCompile("as in `(exporters: {(ducklake/metrics): .*})`").FindStringSubmatch(complaint)
	require.NotNil(t, remedy, complaint)
	remedied := withHosts + remedy[1] + "\nservice::pipelines::metrics::exporters: [" + remedy[2] + "]\n"
	require.NotRegexp(t, "goes on with the old one|"+warning, reload(remedied))
	require.Equal(t, http.StatusOK, sender.Export(telemetrytest.NewGenerator(1).Request(otlpdata.Metrics, 20)).Status)
	awaitRows("main", "metrics")
	awaitRows("shop", "metrics")

	mixing := reload(remedied + withBatch + "service::pipelines::logs::exporters: [" + remedy[2] + "]")
	require.NotContains(t, mixing, "goes on with the old one")
	require.Regexp(t, warning+`.*"pipeline": "logs"`, mixing)
}
