quota:
quota/all:
  lake: lake/cold
  tenant: hosts
  default: {rows_per_second: 20000, bytes_per_second: 10MiB, stored_bytes: 50GiB}
  tenants:
    shop: {rows_per_second: 100000, stored_bytes: 0}
