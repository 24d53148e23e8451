unknown_key:
  retention: {age: 30d}
no_merge_interval:
  merge_interval: 0s
cycle_without_unit:
  cycle_interval: 1
age_without_unit:
  retention: {max_age: 30}
age_not_a_duration:
  retention: {max_age: month}
negative_grace:
  retention: {grace: -1h}
bytes_without_unit:
  retention: {max_bytes: 50}
negative_floor:
  retention: {min_free_bytes: -1}
unknown_signal:
  retention: {signals: {log: {max_age: 1d}}}
one_signal_twice:
  retention: {signals: {traces: {max_age: 1d}, spans: {max_age: 2d}}}
bad_tenant:
  retention: {tenants: {Team: {max_age: 1d}}}
no_rollup_interval:
  rollups: {interval: 0s}
