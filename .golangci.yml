version: "2"

run:
  timeout: 20m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^catalog\.(Catalog|Open.*)$
          pkg: ^github.com/tarnhq/tarn/internal/storage/catalog$
          msg: only storage/ holds a catalog, so that every change passes the gate; ask lake.Lake
    nolintlint:
      require-explanation: true
      require-specific: true
    # internal/ is a stack, listed here from the top. A folder imports only from those after it, and never from a
    # component. Tests may import what they like. docs/architecture.md says what each folder holds.
    depguard:
      rules:
        product:
          files: ["$all", "!$test", "!**/internal/tools/**", "!**/internal/test/**", "!**/internal/testkit/**"]
          list-mode: lax
          deny:
            - pkg: github.com/tarnhq/tarn/internal/tools/
              desc: tools are not part of the product
            - pkg: github.com/tarnhq/tarn/internal/test/
              desc: tests are not part of the product
            - pkg: github.com/tarnhq/tarn/internal/testkit/
              desc: fakes and fixtures are not part of the product
        api:
          files: ["**/internal/api/**", "!$test"]
          list-mode: lax
          deny:
            - &receiver {pkg: github.com/tarnhq/tarn/receiver/, desc: components import internal/ and not the reverse}
            - &processor {pkg: github.com/tarnhq/tarn/processor/, desc: components import internal/ and not the reverse}
            - &exporter {pkg: github.com/tarnhq/tarn/exporter/, desc: components import internal/ and not the reverse}
            - &extension {pkg: github.com/tarnhq/tarn/extension/, desc: components import internal/ and not the reverse}
            - &cli {pkg: github.com/tarnhq/tarn/internal/cli, desc: that import points up the stack}
        ai:
          files: ["**/internal/ai/**", "!$test"]
          list-mode: lax
          deny: [&api {pkg: github.com/tarnhq/tarn/internal/api, desc: that import points up the stack},
            *cli, *receiver, *processor, *exporter, *extension]
        backend:
          files: ["**/internal/backend/**", "!$test"]
          list-mode: lax
          deny: [&ai {pkg: github.com/tarnhq/tarn/internal/ai, desc: that import points up the stack},
            *api, *cli, *receiver, *processor, *exporter, *extension]
        monitor:
          files: ["**/internal/monitor/**", "!$test"]
          list-mode: lax
          deny: [&backend {pkg: github.com/tarnhq/tarn/internal/backend, desc: that import points up the stack},
            *ai, *api, *cli, *receiver, *processor, *exporter, *extension]
        ops:
          files: ["**/internal/ops/**", "!$test"]
          list-mode: lax
          deny: [&monitor {pkg: github.com/tarnhq/tarn/internal/monitor, desc: that import points up the stack},
            *backend, *ai, *api, *cli, *receiver, *processor, *exporter, *extension]
        maintenance:
          files: ["**/internal/maintenance/**", "!$test"]
          list-mode: lax
          deny: [&ops {pkg: github.com/tarnhq/tarn/internal/ops, desc: that import points up the stack},
            *monitor, *backend, *ai, *api, *cli, *receiver, *processor, *exporter, *extension]
        query:
          files: ["**/internal/query/**", "!$test"]
          list-mode: lax
          deny: [&maintenance {pkg: github.com/tarnhq/tarn/internal/maintenance, desc: that import points up the stack},
            *ops, *monitor, *backend, *ai, *api, *cli, *receiver, *processor, *exporter, *extension]
        ingest:
          files: ["**/internal/ingest/**", "!$test"]
          list-mode: lax
          deny: [&query {pkg: github.com/tarnhq/tarn/internal/query, desc: that import points up the stack},
            *maintenance, *ops, *monitor, *backend, *ai, *api, *cli, *receiver, *processor, *exporter, *extension]
        storage:
          files: ["**/internal/storage/**", "!$test"]
          list-mode: lax
          deny: [&ingest {pkg: github.com/tarnhq/tarn/internal/ingest, desc: that import points up the stack},
            *query, *maintenance, *ops, *monitor, *backend, *ai, *api, *cli, *receiver, *processor, *exporter, *extension]
        control:
          files: ["**/internal/control/**", "!$test"]
          list-mode: lax
          deny: [&storage {pkg: github.com/tarnhq/tarn/internal/storage, desc: that import points up the stack},
            *ingest, *query, *maintenance, *ops, *monitor, *backend, *ai, *api, *cli, *receiver, *processor, *exporter, *extension]
        table:
          files: ["**/internal/table/**", "!$test"]
          list-mode: lax
          deny: [&control {pkg: github.com/tarnhq/tarn/internal/control, desc: that import points up the stack},
            *storage, *ingest, *query, *maintenance, *ops, *monitor, *backend, *ai, *api, *cli, *receiver, *processor, *exporter, *extension]
        # The row builder serves every protocol. A test in the package also follows imports of imports.
        rows:
          files: ["**/internal/table/rows/**", "**/internal/table/schema/**"]
          allow: [github.com/tarnhq/tarn/internal/otlp/record]
          list-mode: lax
          deny:
            - {pkg: go.opentelemetry.io/collector, desc: the row builder knows nothing of pdata; use table/pdatarows}
            - {pkg: github.com/tarnhq/tarn/internal/otlp, desc: the row builder knows no wire format}
            - {pkg: github.com/tarnhq/tarn/internal/table/pdatarows, desc: the row builder knows nothing of pdata}
        otlp:
          files: ["**/internal/otlp/**", "!$test"]
          list-mode: lax
          deny: [&table {pkg: github.com/tarnhq/tarn/internal/table, desc: that import points up the stack},
            *control, *storage, *ingest, *query, *maintenance, *ops, *monitor, *backend, *ai, *api, *cli, *receiver, *processor, *exporter, *extension]
        db:
          files: ["**/internal/db/**", "!$test"]
          list-mode: lax
          deny: [&otlp {pkg: github.com/tarnhq/tarn/internal/otlp, desc: that import points up the stack},
            *table, *control, *storage, *ingest, *query, *maintenance, *ops, *monitor, *backend, *ai, *api, *cli, *receiver, *processor, *exporter, *extension]
        base:
          files: ["**/internal/base/**", "!$test"]
          list-mode: lax
          deny: [&db {pkg: github.com/tarnhq/tarn/internal/db, desc: that import points up the stack},
            *otlp, *table, *control, *storage, *ingest, *query, *maintenance, *ops, *monitor, *backend, *ai, *api, *cli, *receiver, *processor, *exporter, *extension]
  exclusions:
    presets:
      - std-error-handling
    rules:
      - linters: [forbidigo]
        path: (internal/storage/|_test\.go$)
        text: only storage/ holds a catalog

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/tarnhq/tarn
