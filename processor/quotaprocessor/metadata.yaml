display_name: Quota Processor
type: quota

status:
  class: processor
  stability:
    beta: [traces, metrics, logs]
