display_name: Query Extension
type: query

status:
  class: extension
  stability:
    beta: [extension]
