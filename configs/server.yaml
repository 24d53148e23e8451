# Tarn for a team: all interfaces, TLS, and login. The first start prints a link that creates the administrator.
#
#   TARN_URL=https://tarn.example.com:7480 TARN_TLS_CERT=cert.pem TARN_TLS_KEY=key.pem tarn --config configs/server.yaml
#
# Behind a proxy that does TLS, delete the three tls lines, and keep TARN_URL as people see it.

extensions:
  lake:
    directory: ${env:TARN_DATA_DIR:-./data}
  maintenance: # retention that is not set is what the lake last had, and 30 days in a new one
    # retention: {max_age: 90d}
  control:
    secret_key: ${env:TARN_SECRET_KEY:-} # encrypts channels' secrets; by default Tarn makes control/secret.key
    login_lifetime: 7d
  alerts:
  query:
    endpoint: ${env:TARN_LISTEN:-0.0.0.0:7480}
    public_url: ${env:TARN_URL}
    login: true
    tls: &tls {cert_file: "${env:TARN_TLS_CERT}", key_file: "${env:TARN_TLS_KEY}", reload_interval: 1h}

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:TARN_LISTEN_OTLP_GRPC:-0.0.0.0:4317}
        max_recv_msg_size_mib: 64
        keepalive: {server_parameters: {time: 1m}}
        auth: {authenticator: control}
        tls: *tls
      http:
        endpoint: ${env:TARN_LISTEN_OTLP_HTTP:-0.0.0.0:4318}
        max_request_body_size: 67108864
        read_timeout: 1m
        write_timeout: 2m
        auth: {authenticator: control}
        tls: *tls

processors:
  quota:
    default: {} # for each tenant, as in {rows_per_second: 20000, bytes_per_second: 10MiB, stored_bytes: 50GiB}

exporters:
  ducklake:

service:
  extensions: [lake, maintenance, control, alerts, query]
  # No batch processor: it would acknowledge data before it is stored, and forget whose it is.
  pipelines:
    traces: {receivers: [otlp], processors: [quota], exporters: [ducklake]}
    logs: {receivers: [otlp], processors: [quota], exporters: [ducklake]}
    metrics: {receivers: [otlp], processors: [quota], exporters: [ducklake]}
  telemetry:
    metrics:
      level: none
    logs:
      disable_caller: true
      disable_stacktrace: true
