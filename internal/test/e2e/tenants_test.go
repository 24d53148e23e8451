package e2e

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func withLogin(yaml string) []string {
	return slices.Concat([]string{"--config", inProject("configs/local.yaml"), "--config", "yaml:" + yaml}, tarntest.WithLogin)
}

var countLogs = tarntest.Query("SELECT count(*) FROM logs")

func TestTheTokenDecidesTheTenantUnlessTheHeaderIsTrusted(t *testing.T) {
	t.Parallel()
	s, logs := tarntest.Start(t, tarntest.WithLogin...), telemetrytest.NamedLogs("a", 1, time.Now())
	s.Run("tenant", "add", "shop")
	own, gateway, monitor := s.NewToken("main", "ingest").With("X-Scope-OrgID", "shop"), s.NewToken("*", "ingest"), s.NewToken("*", "viewer")
	require.Contains(t, gateway.With("X-Scope-OrgID", "shop").Export(logs).Body, "trust_scope_org_id")
	s.Stop()
	s.Args = withLogin("extensions::control::trust_scope_org_id: true")
	s.Start()
	for tenant, want := range map[string]int{"shop": 200, "": 401, "absent": 401, "*": 401} {
		require.Equal(t, want, gateway.With("X-Scope-OrgID", tenant).Export(logs).Status, tenant)
	}
	require.Equal(t, 200, own.Export(logs).Status)
	connection, err := grpc.NewClient(s.OTLPGRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer connection.Close()
	withToken := metadata.AppendToOutgoingContext(t.Context(), "authorization", gateway.Header.Get("Authorization"), "x-scope-orgid", "shop")
	_, err = plogotlp.NewGRPCClient(connection).Export(withToken, plogotlp.NewExportRequestFromLogs(telemetrytest.NamedLogs("b", 1, time.Now()).Logs))
	require.NoError(t, err)
	require.Equal(t, codes.Unauthenticated, status.Code(exportOverGRPC(t, s, logs)))
	s.Run("maintain", "flush")
	monitor.Expect(countLogs, 200, "[[1]]")
	monitor.With("X-Scope-OrgID", "shop").Expect(countLogs, 200, "[[2]]")
	monitor.With("Tarn-Tenant", "absent").Expect(countLogs, 404, "there is no tenant")
	s.Env = []string{"TARN_TOKEN=" + monitor.Header.Get("Authorization")[len("Bearer "):], "TARN_TENANT=shop"}
	require.Equal(t, "n\n2\n", s.Run("sql", "--format", "csv", "SELECT count(*) AS n FROM logs"))
}

func TestWithLoginDataWithoutATenantIsRefused(t *testing.T) {
	t.Parallel()
	s, logs := tarntest.Start(t, "--set", "extensions.query.login=true"), telemetrytest.NamedLogs("a", 1, time.Now())
	require.ErrorContains(t, s.TrySend(logs), "has no tenant")
	s.Stop()
	s.Args = append(s.Args, "--set", "exporters.ducklake.tenant=hosts")
	s.Start()
	s.Send(logs)
	s.Run("maintain", "flush")
	monitor := s.NewToken("*", "viewer")
	monitor.Expect(countLogs, 200, "[[0]]")
	s.Await("the new tenant", func() bool { return monitor.With("Tarn-Tenant", "hosts").Do(countLogs).Status == 200 })
	monitor.With("Tarn-Tenant", "hosts").Expect(countLogs, 200, "[[1]]")
}

func TestAQuotaChargesNothingForWhatAFilterDrops(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, withLogin(`
processors::quota: {default: {rows_per_second: 1}}
processors::filter: {logs: {log_record: ['IsMatch(body, "^noise")']}}
service::pipelines: {logs: {processors: [quota, filter]}}`)...)
	sender := s.NewToken("main", "ingest")
	for _, service := range []string{"noise", "noise", "kept"} {
		require.Equal(t, 200, sender.Export(telemetrytest.NamedLogs(service, 1000, time.Now())).Status, service)
	}
	require.Equal(t, 429, sender.Export(telemetrytest.NamedLogs("kept", 1, time.Now())).Status)
}

func TestBytesAreChargedAlikeWithAndWithoutPdata(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, withLogin(`
extensions::lake::intake::max_bytes: 16MiB
processors::quota: {default: {bytes_per_second: 10}}
processors::filter: {traces: {span: ['name == "noise"']}}
service::pipelines: {logs: {processors: [quota]}, traces: {processors: [quota, filter]}}`)...)
	for i, request := range marked("a", 200, time.Now())[:2] {
		tenant := request.Signal.String()
		s.Run("tenant", "add", tenant)
		sender := s.NewToken(tenant, "ingest")

		escaped := marked("b", 1, time.Now())[i]
		var attributes pcommon.Map
		if request.Signal == otlpdata.Logs {
			attributes = escaped.Logs.ResourceLogs().At(0).Resource().Attributes()
		} else {
			attributes = escaped.Traces.ResourceSpans().At(0).Resource().Attributes()
		}
		attributes.PutStr("k", strings.Repeat("\x01", 1<<20))
		refusal := sender.Export(escaped)
		require.Equal(t, 413, refusal.Status, tenant)
		require.Contains(t, refusal.Body, "intake.max_bytes")

		require.Equal(t, 200, sender.Export(request).Status)
		refusal = sender.Export(marked("c", 1, time.Now())[i])
		require.Equal(t, 429, refusal.Status, tenant)
		delay, _ := strconv.Atoi(refusal.Header.Get("Retry-After"))
		require.InEpsilon(t, request.WireSize()/10, delay, 0.05, tenant)
	}
	monitor := s.NewToken("*", "viewer")
	monitor.Expect("GET /metrics", 200, "tarn_intake_bytes 0\n")
	require.NotContains(t, senderLines(sendersSeenBy(t, monitor.With("Tarn-Tenant", "logs"))), "Permanent")
}

func TestQuotasRefuseOneTenantRetryablyAndNoOther(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, withLogin(`
processors::quota: {default: {rows_per_second: 1}, tenants: {main: {rows_per_second: 0}, wide: {rows_per_second: 0, bytes_per_second: 10}, full: {rows_per_second: 0, stored_bytes: 1KiB}}}
service::pipelines: {logs: {processors: [quota]}, traces: {processors: [quota]}}`)...)
	requests, free := marked("a", 1000, time.Now()), s.NewToken("main", "ingest")
	for tenant, reason := range map[string]string{"fast": "1 rows a second", "wide": "10 B a second", "full": "quota of 1.0 KiB"} {
		s.Run("tenant", "add", tenant)
		sender := s.NewToken(tenant, "ingest")
		require.Equal(t, 200, sender.Export(requests[0]).Status, "no request is too large to ever pass")
		var refusal tarntest.Reply
		s.Await("a refusal of another signal", func() bool {
			refusal = sender.Export(marked("a", 1, time.Now())[1])
			return refusal.Status != 200
		})
		delay, _ := strconv.Atoi(refusal.Header.Get("Retry-After"))
		require.Equal(t, []any{429, true}, []any{refusal.Status, delay >= 60})
		require.Contains(t, refusal.Body, reason)
		require.Equal(t, 200, free.Export(requests[0]).Status)
	}
	monitor := s.NewToken("*", "viewer")
	monitor.Expect("GET /metrics", 200, `tarn_quota_refusals_total{limit="rows_per_second",tenant="fast"} 1`)
	monitor.Expect("GET /api/v1/tenants", 200, `"quota":{"rows_per_second":0,"bytes_per_second":0,"stored_bytes":1024}`)
	s.Run("maintain", "flush")
	monitor.With("Tarn-Tenant", "fast").Expect(tarntest.Query(countAll), 200, "[[0,1000,0]]")
}
