display_name: Lake Extension
type: lake

status:
  class: extension
  stability:
    beta: [extension]
