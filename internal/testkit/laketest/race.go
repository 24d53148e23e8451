//go:build race

package laketest

// Racing reports that the race detector is on.
const Racing = true
