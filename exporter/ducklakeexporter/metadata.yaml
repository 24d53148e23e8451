display_name: DuckLake Exporter
type: ducklake

status:
  class: exporter
  stability:
    beta: [traces, metrics, logs]
