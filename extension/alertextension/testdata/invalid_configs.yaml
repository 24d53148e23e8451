unknown_key:
  rules: []
short_delay:
  delay: 15ms
long_delay:
  delay: 2h
timeout_without_unit:
  timeout: 30
no_timeout:
  timeout: 0s
