package alert

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	errorRateQuery = "query: {type: service, measure: error_rate}, "
	logsQuery      = "query: {type: logs}, "
)

func TestMistakesAreNamed(t *testing.T) {
	for text, mistake := range map[string]string{
		"query: {type: traces}":                                        `query.type: "traces" is none of`,
		"query: {type: service, measure: p90}":                         `query.measure: "p90" is none of`,
		"query: {type: service, measure: p95, filter: a=b}":            "query.filter: a query of the type service has none",
		"query: {type: service, measure: p95}, threshold: '500'":       `threshold: "500" is not a duration`,
		"query: {type: service, measure: throughput, min_requests: 5}": "query.min_requests: it would hide",
		"query: {type: service, measure: silence}, threshold: 2d":      "threshold: it must be shorter than the window of 1d",
		errorRateQuery + "threshold: '5'":                              "for 5 per cent, write 5%",
		errorRateQuery + "threshold: '1'":                              "for 1 per cent, write 1%",
		errorRateQuery + "threshold: 5%, window: 90s":                  "window: 90s must be whole minutes",
		logsQuery:                                                             "threshold: it is missing",
		logsQuery + "threshold: '1,500'":                                      "with no unit or comma",
		logsQuery + "threshold: NaN":                                          "is not a number",
		logsQuery + "threshold: 5%":                                           "not a share",
		logsQuery + "threshold: '1', op: exists":                              "with the op exists there is none",
		logsQuery + "threshold: '1', for: '5'":                                `for: "5" is not a duration`,
		logsQuery + "threshold: '1', every: 10m":                              "every: 10m is longer than the window of 5m",
		logsQuery + "threshold: '1', repeat: 1s":                              "repeat: 1s must be whole seconds, from 1m",
		logsQuery + "threshold: '1', labels: {severity: low}":                 "labels.severity: Tarn sets this label",
		"query: {type: logs, filter: 'a=('}":                                  "query.filter: ",
		"query: {type: spans, measure: median(a)}":                            "query.measure: ",
		"query: {type: logs, group_by: [service]}, op: below, threshold: '1'": "a group with no rows has no count",
		"query: {type: promql, expression: 'up['}":                            "query.expression: 1:4",
		"query: {type: promql, expression: 'up[5m]'}":                         "it gives a range vector",
		"query: {type: promql, expression: up}, window: 5m":                   "window: a query of the type promql has none",
		"query: {type: sql}":                                                  "query.expression: it is missing",
		"query: {type: lake, measure: files}":                                 "is none of small_files",
	} {
		rule := fromYAML[Rule](t, text)
		require.ErrorContains(t, rule.Check(), mistake, text)
	}
}

func TestThresholdsAndSummariesHaveUnits(t *testing.T) {
	check := func(text string, value float64, want string) {
		t.Helper()
		require.Equal(t, want, compileYAML(t, text).summary(value))
	}
	check(errorRateQuery+"threshold: 7 %, op: at_least", 0.07, "The error rate over 5m is 7%, which is at least 7%.")
	check(errorRateQuery+"threshold: '0.07'", 0.07, "The error rate over 5m is 7%.")
	check("query: {type: spans, measure: p99(duration)}, threshold: 500 ms, window: 90s", 1.23456e9, "The p99(duration) of matching spans over 1m30s is 1.23s, which is above 500ms.")
	check(logsQuery+"threshold: '1e3'", 1234567, "The count of matching logs over 5m is 1234567, which is above 1000.")
	check("query: {type: lake, measure: quota_full_in}, op: below, threshold: 7d", float64(never), "The time until the quota is full is over 10 years.")
}
