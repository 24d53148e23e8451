// Package layers holds only tests. They check that the linter holds internal/ to the stack in docs/architecture.md.
package layers
