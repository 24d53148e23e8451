alerts/all:
  lake: lake/other
  control: control/other
  delay: 0s
  timeout: 1m
  built_in_rules: false
