# The web UI. Only these targets need Node.js; test-ui also needs chromium on PATH.

UI         := extension/queryextension/ui
UI_MODULES := $(UI)/node_modules/.package-lock.json
UI_TYPES   := go run ./internal/tools/openapigen | (cd $(UI) && npx openapi-typescript --default-non-nullable=false)

.PHONY: ui ui-check test-ui

ui: $(UI_MODULES)
	types=$$($(UI_TYPES)) && printf '%s\n' "$$types" > $(UI)/src/api/schema.d.ts
	cd $(UI) && npm run --silent build

ui-check: $(UI_MODULES)
	types=$$($(UI_TYPES)) && printf '%s\n' "$$types" | diff - $(UI)/src/api/schema.d.ts \
		|| { echo "The UI's API types are stale. Run 'make ui' and commit the result." >&2; exit 1; }
	cd $(UI) && npm run --silent lint && npm run --silent typecheck && npm run --silent test
	cd $(UI) && fresh=node_modules/.fresh-dist && npx vite build --logLevel warn --outDir $$fresh && diff -rq $$fresh dist \
		|| { echo "$(UI)/dist is stale. Run 'make ui' and commit the result." >&2; exit 1; }
	cd $(UI) && node scripts/check-size.mjs

test-ui: build $(UI_MODULES)
	cd $(UI) && npx playwright test $(ARGS)

$(UI_MODULES): $(UI)/package-lock.json
	cd $(UI) && npm ci --ignore-scripts
