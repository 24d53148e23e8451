no_protocol: {protocols: {}}
unknown_protocol: {protocols: {thrift: {}}}
bad_path: {protocols: {http: {logs_url_path: ":logs"}}}
shared_path: {protocols: {http: {logs_url_path: v1/traces}}}
negative_size: {protocols: {grpc: {max_recv_msg_size_mib: -1}}}
