ducklake:
ducklake/all:
  lake: lake/cold
  tenant: shop
  ack: commit
  flush_interval: 100ms
  flush_batch_size: 5000
  max_buffer_bytes: 1GiB
  inline_rows: 0
