display_name: Maintenance Extension
type: maintenance

status:
  class: extension
  stability:
    beta: [extension]
