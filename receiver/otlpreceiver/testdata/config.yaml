otlp:
  protocols:
    grpc:
    http:
otlp/http:
  protocols:
    http:
      endpoint: 127.0.0.1:14318
      max_request_body_size: 1000
      traces_url_path: otlp/traces
      logs_url_path: /otlp/logs?ignored
