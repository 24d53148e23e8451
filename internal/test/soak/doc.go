// Package soak has the tests of `make soak`: a long run under faults, and bad input, both under a cap on memory.
package soak
