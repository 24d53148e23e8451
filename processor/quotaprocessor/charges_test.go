package quotaprocessor

import (
	"context"
	"errors"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/filterprocessor"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/batchprocessor"
	"go.opentelemetry.io/collector/processor/processortest"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tarnhq/tarn/exporter/ducklakeexporter"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/componenttest"
	"github.com/tarnhq/tarn/internal/testkit/faultfs"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// These tests run pipelines of real components into a real lake, and compare what is charged with what is stored.

const (
	// unit is the rows that tests send at a time. At a row a second, the time that a test takes is lost in it.
	unit = 1000

	direct = "processors: [quota], exporters: [ducklake]"
	// custom has a processor that the quota does not know, which passes everything on.
	custom = "processors: [quota, custom], exporters: [ducklake]"
)

type rig struct {
	*testing.T
	lake  *laketest.Lake
	disk  *faultfs.FS
	host  *laketest.Host
	ack   writer.Ack
	began time.Time
}

// newRig tells the components that they are in a pipeline of logs. The test then joins them as that says.
func newRig(t *testing.T, ack writer.Ack, pipeline string) *rig {
	t.Parallel()
	disk, err := faultfs.New(t.TempDir())
	require.NoError(t, err)
	options := laketest.In(disk.Root())
	options.Lake.Files = disk
	options.Settings = writer.Settings{Ack: ack, FlushInterval: time.Hour, FlushRows: 1 << 30, MaxBufferBytes: 128 << 10}
	r := &rig{T: t, lake: laketest.Open(t, options), disk: disk, ack: ack, began: time.Now()}
	r.host = r.lake.Host()
	r.host.Path.Pipelines = parsePipelines(t, "logs: {"+pipeline+"}")
	return r
}

func (r *rig) start(c component.Component) {
	require.NoError(r, c.Start(r.Context(), r.host))
	r.Cleanup(func() { require.NoError(r, c.Shutdown(context.Background())) })
}

func (r *rig) exporter() consumer.Logs {
	factory := ducklakeexporter.NewFactory()
	config := componenttest.NewConfig(r, factory, componenttest.Settings{
		"ack": string(r.ack), "flush_interval": "1h", "flush_batch_size": 1 << 30, "max_buffer_bytes": "128KiB", "inline_rows": 0,
	})
	created, err := factory.CreateLogs(r.Context(), exportertest.NewNopSettings(factory.Type()), config)
	require.NoError(r, err)
	r.start(created)
	return created
}

func (r *rig) processor(factory processor.Factory, settings componenttest.Settings, next consumer.Logs) consumer.Logs {
	nop := processortest.NewNopSettings(factory.Type())
	nop.ID = component.NewID(factory.Type())
	created, err := factory.CreateLogs(r.Context(), nop, componenttest.NewConfig(r, factory, settings), next)
	require.NoError(r, err)
	r.start(created)
	return created
}

func (r *rig) quota(next consumer.Logs) consumer.Logs {
	return r.processor(NewFactory(), componenttest.Settings{"default::rows_per_second": 1}, next)
}

func (r *rig) dropNoise(next consumer.Logs) consumer.Logs {
	return r.processor(filterprocessor.NewFactory(), componenttest.Settings{"logs::log_record": []any{`IsMatch(body, "^noise")`}}, next)
}

// fanOut calls every exporter, as the Collector does.
func (r *rig) fanOut(exporters ...consumer.Logs) consumer.Logs {
	joined, err := consumer.NewLogs(func(ctx context.Context, logs plog.Logs) (err error) {
		for _, e := range exporters {
			err = errors.Join(err, e.ConsumeLogs(ctx, logs))
		}
		return err
	})
	require.NoError(r, err)
	return joined
}

// charged is the seconds that a tenant has spent of its rate, to the nearest unit.
func (r *rig) charged(tenant string) int {
	probe := r.host.Path.Quotas.Share("quota", nil).Issue(r.Context(), tenant)
	_, refusal := quota.Charge(probe, r.began, quota.Usage{Bytes: func() int { return 0 }})
	return int(errs.RetryAfter(refusal).Round(unit*time.Second) / time.Second)
}

func (r *rig) requireStoredAndCharged(rows int) {
	r.Helper()
	require.NoError(r, r.lake.Writer.Flush(r.Context()))
	require.Equal(r, rows, r.lake.Read(schema.Logs.Table).Len, "stored")
	require.Equal(r, rows, r.charged("main"), "charged")
}

// pause holds up the disk at the first operation that matches, until resume says how that ends.
func (r *rig) pause(at func(faultfs.Op) bool) (reached <-chan struct{}, resume func(error)) {
	arrived := make(chan struct{})
	outcome := make(chan error, 1)
	first := true
	r.disk.SetHook(func(op faultfs.Op) error {
		if !first || !at(op) {
			return nil
		}
		first = false
		close(arrived)
		return <-outcome
	})
	var once sync.Once
	resume = func(err error) { once.Do(func() { outcome <- err }) }
	r.Cleanup(func() { resume(nil) })
	return arrived, resume
}

func isLogSync(op faultfs.Op) bool {
	return op.Kind == faultfs.Sync && strings.HasSuffix(op.Path, ".wal")
}

func isDataFile(op faultfs.Op) bool { return strings.Contains(op.Path, "staging") }

// logs has a unit of rows from each service.
func logs(services ...string) plog.Logs {
	all := plog.NewLogs()
	for _, service := range services {
		telemetrytest.NamedLogs(service, unit, telemetrytest.Epoch).Logs.ResourceLogs().MoveAndAppendTo(all.ResourceLogs())
	}
	return all
}

func requireOverQuota(t testing.TB, err error) {
	t.Helper()
	reply := status.Convert(err)
	require.Equal(t, codes.ResourceExhausted, reply.Code())
	require.Equal(t, "the tenant main is over its quota of 1 rows a second", reply.Message())
	require.NotEmpty(t, reply.Details(), "without a delay, senders do not retry")
}

// inBothModes runs a test where the writer charges, and where the processor does.
func inBothModes(t *testing.T, ack writer.Ack, test func(*rig)) {
	t.Helper()
	for name, pipeline := range map[string]string{"direct": direct, "prepaid": custom} {
		t.Run(name, func(t *testing.T) { test(newRig(t, ack, pipeline)) })
	}
}

func TestStoredRowsAreChargedOnceToTheirSender(t *testing.T) {
	inBothModes(t, writer.AckWAL, func(r *rig) {
		pipeline := r.quota(r.exporter())
		require.NoError(r, pipeline.ConsumeLogs(r.Context(), logs("a")))
		requireOverQuota(r, pipeline.ConsumeLogs(r.Context(), logs("a")))

		require.NoError(r, pipeline.ConsumeLogs(access.With(r.Context(), access.Caller{Tenant: "shop"}), logs("a", "b")))
		require.Equal(r, 2*unit, r.charged("shop"))
		r.requireStoredAndCharged(unit)
	})
}

func TestNoOtherExporterSeesWhatIsRefused(t *testing.T) {
	r, second := newRig(t, writer.AckWAL, "processors: [quota], exporters: [ducklake, otlp]"), new(consumertest.LogsSink)
	pipeline := r.quota(r.fanOut(r.exporter(), second))
	require.NoError(t, pipeline.ConsumeLogs(r.Context(), logs("a")))
	requireOverQuota(t, pipeline.ConsumeLogs(r.Context(), logs("a")))
	require.Equal(t, unit, second.LogRecordCount())
	r.requireStoredAndCharged(unit)
}

func TestTheWriterRefusesARequestThatAnotherOvertook(t *testing.T) {
	r := newRig(t, writer.AckWAL, direct)
	overtaking := r.quota(r.exporter())
	overtake, err := consumer.NewLogs(func(context.Context, plog.Logs) error { return overtaking.ConsumeLogs(r.Context(), logs("a")) })
	require.NoError(t, err)
	refusal := r.quota(r.fanOut(overtake, r.exporter())).ConsumeLogs(r.Context(), logs("b", "c"))
	require.Equal(t, codes.ResourceExhausted, status.Code(refusal))
	require.ErrorContains(t, refusal, "over its quota")
	r.requireStoredAndCharged(unit)
}

// leaveDuringSync has a sender give up while its record is being synced, and then ends that sync.
func (r *rig) leaveDuringSync(outcome error) {
	pipeline := r.quota(r.exporter())
	reached, resume := r.pause(isLogSync)
	ctx, leave := context.WithCancel(r.Context())
	go func() {
		<-reached
		leave()
	}()
	require.ErrorContains(r, pipeline.ConsumeLogs(ctx, logs("a")), "context canceled")
	require.Equal(r, unit, r.charged("main"), "while the outcome is open")
	resume(outcome)
	// Requests are answered in order, so once this one is, the first has been.
	r.lake.AddTo("other", telemetrytest.NamedLogs("later", 1, telemetrytest.Epoch))
}

func TestASenderWhoLeavesPaysForWhatIsThenStored(t *testing.T) {
	inBothModes(t, writer.AckWAL, func(r *rig) {
		r.leaveDuringSync(nil)
		r.requireStoredAndCharged(unit)
	})
}

func TestASenderWhoLeavesIsRefundedIfTheLogThenFails(t *testing.T) {
	inBothModes(t, writer.AckWAL, func(r *rig) {
		r.leaveDuringSync(syscall.EIO)
		r.requireStoredAndCharged(0)
	})
}

func TestAFailedCommitIsRefunded(t *testing.T) {
	inBothModes(t, writer.AckCommit, func(r *rig) {
		_, resume := r.pause(isDataFile)
		resume(syscall.ENOSPC)
		require.ErrorContains(r, r.quota(r.exporter()).ConsumeLogs(r.Context(), logs("a")), "no space left")
		r.requireStoredAndCharged(0)
	})
}

func TestASecondExporterThatFailsRefundsNothing(t *testing.T) {
	inBothModes(t, writer.AckWAL, func(r *rig) {
		failure := errors.New("the other backend is down")
		pipeline := r.quota(r.fanOut(r.exporter(), consumertest.NewErr(failure)))
		require.ErrorIs(r, pipeline.ConsumeLogs(r.Context(), logs("a")), failure)
		r.requireStoredAndCharged(unit)
	})
}

func TestARefusalByAFullBufferIsFree(t *testing.T) {
	inBothModes(t, writer.AckWAL, func(r *rig) {
		pipeline := r.quota(r.exporter())
		// The disk takes one operation at a time, so with the log's sync held up, nothing can leave the buffer.
		reached, resume := r.pause(isLogSync)
		filled := make(chan error)
		go func() {
			filler := telemetrytest.NamedLogs("filler", 1, telemetrytest.Epoch)
			filler.Logs.ResourceLogs().At(0).Resource().Attributes().PutStr("padding", strings.Repeat("x", 119<<10))
			filled <- r.lake.Writer.Write(r.Context(), "other", telemetrytest.Convert(filler))
		}()
		<-reached
		refusal := pipeline.ConsumeLogs(r.Context(), logs("a", "b"))
		require.Equal(r, codes.ResourceExhausted, status.Code(refusal))
		require.ErrorContains(r, refusal, "the buffer is full")
		resume(nil)
		require.NoError(r, <-filled)
		r.requireStoredAndCharged(0)
	})
}

func TestRowsThatAFilterDropsAreFree(t *testing.T) {
	r := newRig(t, writer.AckWAL, "processors: [quota, filter], exporters: [ducklake]")
	pipeline := r.quota(r.dropNoise(r.exporter()))
	require.NoError(t, pipeline.ConsumeLogs(r.Context(), logs("noise")))
	r.requireStoredAndCharged(0)
	require.NoError(t, pipeline.ConsumeLogs(r.Context(), logs("noise", "a", "noise")))
	r.requireStoredAndCharged(unit)
}

func TestBytesAreThoseOfWhatIsStored(t *testing.T) {
	r := newRig(t, writer.AckWAL, "processors: [quota, filter], exporters: [ducklake]")
	keptBytes := otlpdata.FromLogs(logs("a")).WireSize()
	pipeline := r.processor(NewFactory(), componenttest.Settings{"default::bytes_per_second": 1}, r.dropNoise(r.exporter()))
	require.NoError(t, pipeline.ConsumeLogs(r.Context(), logs("noise", "a")))
	require.InDelta(t, keptBytes, r.charged("main"), unit)
}

func TestAPipelineThatForgetsTheSenderIsStillLimited(t *testing.T) {
	r := newRig(t, writer.AckWAL, "processors: [quota, batch], exporters: [ducklake]")
	pipeline := r.quota(r.processor(batchprocessor.NewFactory(), componenttest.Settings{"send_batch_size": 1}, r.exporter()))
	require.NoError(t, pipeline.ConsumeLogs(r.Context(), logs("a")))
	requireOverQuota(t, pipeline.ConsumeLogs(r.Context(), logs("a")))
	require.Eventually(t, func() bool {
		return r.lake.Writer.Flush(r.Context()) == nil && r.lake.Read(schema.Logs.Table).Len > 0
	}, time.Minute, time.Millisecond)
	r.requireStoredAndCharged(unit)
}

func TestAPipelineWithNoLakeIsStillLimited(t *testing.T) {
	r := newRig(t, writer.AckWAL, "processors: [quota], exporters: [otlp]")
	require.Error(t, r.quota(consumertest.NewErr(errors.New("down"))).ConsumeLogs(r.Context(), logs("a")))
	require.Zero(t, r.charged("main"))

	pipeline := r.quota(consumertest.NewNop())
	require.NoError(t, pipeline.ConsumeLogs(r.Context(), logs("a")))
	requireOverQuota(t, pipeline.ConsumeLogs(r.Context(), logs("a")))
	require.Equal(t, unit, r.charged("main"))
}

func TestAPipelineWithNoQuotaIsNotCharged(t *testing.T) {
	r := newRig(t, writer.AckWAL, direct)
	r.quota(r.exporter())
	require.NoError(t, r.exporter().ConsumeLogs(r.Context(), logs("a")))
	require.Zero(t, r.charged("main"))
}
