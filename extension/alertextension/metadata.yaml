display_name: Alerts Extension
type: alerts

status:
  class: extension
  stability:
    beta: [extension]
