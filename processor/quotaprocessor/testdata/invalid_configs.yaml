negative_default: {default: {rows_per_second: -1}}
negative_override: {tenants: {shop: {stored_bytes: -1}}}
not_a_size: {default: {bytes_per_second: fast}}
bad_tenant: {tenant: ""}
bad_override: {tenants: {Shop: {rows_per_second: 1}}}
unknown_limit: {default: {rows_per_minute: 1}}
