# A role for scaled.yaml. Maintainers compete for a lease, and its holder merges, applies retention and cleans up.

extensions:
  maintenance: # retention that is not set is what the lake last had, and 30 days in a new one
    # retention: {max_age: 90d}
  alerts: # of the nodes that have it, one at a time evaluates and sends

service:
  extensions: [lake, maintenance, control, alerts, query]
