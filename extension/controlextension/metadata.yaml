display_name: Control Extension
type: control

status:
  class: extension
  stability:
    beta: [extension]
