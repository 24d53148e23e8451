display_name: OTLP Receiver
type: otlp

status:
  class: receiver
  stability:
    beta: [traces, metrics, logs]
