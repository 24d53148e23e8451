lake:
lake/shared:
  directory: /var/lib/tarn
  catalog: postgres://tarn@db.test/tarn
  lease: 5s
  memory_limit: 2GiB
  spill_limit: 1GiB
  threads: 3
  readers: 8
  intake: {max_bytes: 512MiB, timeout: 10s}
  salvage_wal: true
  s3:
    endpoint: https://s3.test
    region: eu-west-1
    bucket: telemetry
    prefix: tarn
    path_style: true
    access_key_id: id
    secret_access_key: secret
    session_token: token
    timeout: 3s
  cache: {max_bytes: 20GiB}
