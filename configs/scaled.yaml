# What every node of a scaled Tarn shares: files in S3, and the catalog and the users in PostgreSQL. Add one role to it.
#
#   export TARN_URL=https://tarn.example.com TARN_POSTGRES=postgres://tarn@db/tarn TARN_S3_BUCKET=telemetry
#   tarn --config configs/scaled.yaml --config configs/writer.yaml
#
# The nodes speak plain HTTP, to a load balancer that does TLS; server.yaml shows how to do it here.
# Passwords can come from PGPASSWORD, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.

extensions:
  lake:
    directory: ${env:TARN_DATA_DIR:-./data} # the node's own, and expendable
    catalog: ${env:TARN_POSTGRES}
    s3:
      bucket: ${env:TARN_S3_BUCKET}
      prefix: ${env:TARN_S3_PREFIX:-tarn}
      endpoint: ${env:TARN_S3_ENDPOINT:-https://s3.amazonaws.com}
  control:
    secret_key: ${env:TARN_SECRET_KEY:-} # encrypts channels' secrets; the same on every node. By default Tarn keeps one in the bucket
    database: ${env:TARN_POSTGRES}
  query:
    endpoint: ${env:TARN_LISTEN:-0.0.0.0:7480}
    public_url: ${env:TARN_URL}
    login: true

service:
  telemetry:
    metrics:
      level: none
    logs:
      disable_caller: true
      disable_stacktrace: true
