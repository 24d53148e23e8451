package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/tools/bench/traffic"
)

// As in Jaeger's own example for Badger, there is a batch processor, and no sync before an acknowledgement.
const jaegerConfig = `
receivers:
  otlp: {protocols: {http: {endpoint: %[1]q, max_request_body_size: 67108864}}}
processors:
  batch:
exporters:
  jaeger_storage_exporter: {trace_storage: disk}
extensions:
  jaeger_storage:
    backends:
      disk:
        badger: {ephemeral: false, directories: {keys: %[2]q, values: %[2]q}}
  jaeger_query:
    storage: {traces: disk}
    enable_tracing: false
    http: {endpoint: %[3]q}
    grpc: {endpoint: %[4]q}
service:
  extensions: [jaeger_storage, jaeger_query]
  telemetry:
    metrics:
      level: basic
      readers: [{pull: {exporter: {prometheus: {host: %[5]q, port: %[6]s}}}}]
  pipelines:
    traces: {receivers: [otlp], processors: [batch], exporters: [jaeger_storage_exporter]}
`

// Jaeger stores in Badger. It can neither count nor compact, so Badger's own command does both while it is stopped.
func Jaeger(tools string) System {
	binary := filepath.Join(tools, "jaeger-v1.75.0", "jaeger")
	return System{
		Name: "Jaeger", Binary: binary, module: "github.com/jaegertracing/jaeger",
		command: func(s *Server) *exec.Cmd {
			host, port, _ := net.SplitHostPort(s.metrics) // It came from a listener.
			return exec.Command(binary, "--config", "yaml:"+fmt.Sprintf(jaegerConfig, s.otlpHTTP, s.Dir, s.http, s.grpc, host, port))
		},
		ready: receiverListens,
		drain: awaitJaegersBatches,
		count: countInBadger,
		compact: func(ctx context.Context, s *Server) error {
			// Snappy is what Jaeger writes; the command's own default is none.
			_, err := runBadger(ctx, s, "flatten", "--compression=1")
			return err
		},
	}
}

var (
	jaegerAccepted = regexp.MustCompile(`(?m)^otelcol_receiver_accepted_spans\S* (\S+)$`)
	jaegerStored   = regexp.MustCompile(`(?m)^otelcol_exporter_sent_spans\S* (\S+)$`)
)

// awaitJaegersBatches is needed because it acknowledges spans before it stores them.
func awaitJaegersBatches(ctx context.Context, s *Server) error {
	ctx, cancel := context.WithTimeoutCause(ctx, settleTimeout, errors.New("it has not stored all that it accepted"))
	defer cancel()
	for {
		metrics, err := traffic.Call{URL: "http://" + s.metrics + "/metrics"}.Do(ctx)
		if err != nil {
			return err
		}
		accepted, stored := jaegerAccepted.FindSubmatch(metrics), jaegerStored.FindSubmatch(metrics)
		if accepted == nil {
			return fmt.Errorf("expected a count of accepted spans, not %.2000q", metrics)
		}
		if stored != nil && bytes.Equal(accepted[1], stored[1]) {
			return nil
		}
		if err := traffic.Sleep(ctx, 10*pollInterval); err != nil {
			return err
		}
	}
}

func runBadger(ctx context.Context, s *Server, args ...string) ([]byte, error) {
	if err := s.Stop(); err != nil {
		return nil, err
	}
	output, err := exec.CommandContext(ctx, filepath.Join(filepath.Dir(s.Binary), "badger"), append(args, "--dir", s.Dir)...).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("badger %s: %w\n%s", args[0], err, output)
	}
	return output, nil
}

var badgerTotal = regexp.MustCompile(`Total count: (\d+)`)

// countInBadger counts the keys that begin with 0x80, of which each span has one. The others are indexes.
func countInBadger(ctx context.Context, s *Server, _ otlpdata.Signal) (int, error) {
	output, err := runBadger(ctx, s, "info", "--histogram", "--with-prefix=80")
	if err != nil {
		return 0, err
	}
	total := badgerTotal.FindSubmatch(output)
	if total == nil {
		return 0, fmt.Errorf("expected a count, not %.2000q", output)
	}
	return strconv.Atoi(string(total[1]))
}
