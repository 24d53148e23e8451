// Package promql runs Prometheus's own PromQL test scripts, as its Go module has them, through remote write and the lake.
package promql
