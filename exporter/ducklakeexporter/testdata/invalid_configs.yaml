unknown_ack: {ack: never}
interval_without_unit: {flush_interval: 5}
empty_batch: {flush_batch_size: 0}
small_buffer: {max_buffer_bytes: 256}
large_buffer: {max_buffer_bytes: 3GiB}
not_a_size: {max_buffer_bytes: lots}
negative_inline_rows: {inline_rows: -1}
many_inline_rows: {inline_rows: 10001}
bad_tenant: {tenant: Shop}
queue: {sending_queue: {enabled: true}}
