maintenance:
maintenance/all:
  lake: lake/other
  merge_interval: 30s
  cycle_interval: 2h
  retention:
    max_age: 2w
    grace: 1h
    max_bytes: 50GiB
    min_free_bytes: 1GiB
    signals:
      traces: {max_age: 3d}
      metrics: {max_age: default}
    tenants:
      shop:
        max_age: 0
        signals:
          logs: {max_age: 1d}
  snapshots: {keep: 1h}
  rollups: {interval: 1s, lag: 20s}
  rollups_only: true
