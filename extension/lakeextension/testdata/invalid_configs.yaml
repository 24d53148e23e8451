unknown_key:
  dir: /var/lib/tarn
empty_directory:
  directory: ""
memory_without_unit:
  memory_limit: 2
memory_not_a_size:
  memory_limit: lots
negative_spill:
  spill_limit: -1
negative_threads:
  threads: -1
no_readers:
  readers: 0
intake_bytes_without_unit:
  intake: {max_bytes: 512}
intake_timeout_without_unit:
  intake: {timeout: 30}
lease_without_unit:
  lease: 15
catalog_without_s3:
  catalog: postgres://db.test/tarn
catalog_not_postgres:
  catalog: mysql://db.test/tarn
  s3: {bucket: telemetry}
s3_without_bucket:
  s3: {prefix: tarn}
s3_half_a_key:
  s3: {bucket: telemetry, access_key_id: id}
cache_without_unit:
  cache: {max_bytes: 20}
