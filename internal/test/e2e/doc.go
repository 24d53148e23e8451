// Package e2e holds only tests. They use the installed binary as its users do.
package e2e
