# A role for scaled.yaml. A writer takes OTLP, and needs no disk: it acknowledges once S3 and PostgreSQL have the rows.

extensions:
  lake:
    cache: {max_bytes: 64MiB} # nobody queries it

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:TARN_LISTEN_OTLP_GRPC:-0.0.0.0:4317}
        max_recv_msg_size_mib: 64
        keepalive: {server_parameters: {time: 1m}}
        auth: {authenticator: control}
      http:
        endpoint: ${env:TARN_LISTEN_OTLP_HTTP:-0.0.0.0:4318}
        max_request_body_size: 67108864
        read_timeout: 1m
        write_timeout: 2m
        auth: {authenticator: control}

processors:
  quota:
    default: {} # rates count on each writer by itself

exporters:
  ducklake:
    ack: commit
    flush_interval: 250ms # senders wait this long at most; a shorter one makes more files and snapshots

service:
  extensions: [lake, control, query]
  pipelines:
    traces: {receivers: [otlp], processors: [quota], exporters: [ducklake]}
    logs: {receivers: [otlp], processors: [quota], exporters: [ducklake]}
    metrics: {receivers: [otlp], processors: [quota], exporters: [ducklake]}
