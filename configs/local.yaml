# Tarn on one machine: every listener on loopback, and no login.
# This is the configuration that `tarn` runs when it is given no --config.

extensions:
  lake:
    directory: ${env:TARN_DATA_DIR:-./data}
  maintenance: # retention that is not set is what the lake last had, and 30 days in a new one
    # retention: {max_age: 90d}
  control:
    secret_key: ${env:TARN_SECRET_KEY:-} # encrypts channels' secrets; by default Tarn makes control/secret.key
  alerts:
  query:
    endpoint: ${env:TARN_HTTP:-127.0.0.1:7480}

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:TARN_OTLP_GRPC:-127.0.0.1:4317}
        max_recv_msg_size_mib: 64
        keepalive: {server_parameters: {time: 1m}} # drops a sender that has stopped reading
      http:
        endpoint: ${env:TARN_OTLP_HTTP:-127.0.0.1:4318}
        max_request_body_size: 67108864 # 64 MiB, before and after decompression
        read_timeout: 1m
        write_timeout: 2m

exporters:
  ducklake:
    ack: wal
    flush_interval: 1s
    flush_batch_size: 100000

service:
  extensions: [lake, maintenance, control, alerts, query]
  # No batch processor: it would acknowledge data before it is stored.
  pipelines:
    traces: {receivers: [otlp], exporters: [ducklake]}
    logs: {receivers: [otlp], exporters: [ducklake]}
    metrics: {receivers: [otlp], exporters: [ducklake]}
  telemetry:
    metrics:
      level: none # it would open a port; Tarn's own metrics are at /metrics on the query endpoint
    logs:
      disable_caller: true
      disable_stacktrace: true
