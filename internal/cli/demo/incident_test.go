package demo

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
)

func TestCheckoutSuffersOnlyWhileTheIncidentLasts(t *testing.T) {
	incident := DefaultIncident(testNow)
	incident.Start, incident.End = testNow.Add(-20*time.Minute), testNow.Add(-10*time.Minute)
	r := record(t, Config{Seed: 2, Start: testNow.Add(-30 * time.Minute), Incident: incident}, testNow)

	during := r.serverSpans("checkout", incident.Start, incident.End)
	assert.InDelta(t, 0.34, share(during, slow), 0.08)
	assert.InDelta(t, 0.1, share(during, seenSpan.failed), 0.04)
	for _, calm := range [][]seenSpan{r.serverSpans("checkout", testStart, incident.Start), r.serverSpans("checkout", incident.End, testNow)} {
		assert.Less(t, share(calm, slow), 0.03)
		assert.Less(t, share(calm, seenSpan.failed), 0.03)
		assert.Positive(t, share(calm, seenSpan.failed), "some orders fail on any day")
	}
}

func TestTheDefaultIncidentLeavesATrailInTheLogs(t *testing.T) {
	incident := DefaultIncident(testNow)
	starts, complaints := 0, map[bool]int{}
	for _, resource := range defaultHour(t).Logs.ResourceLogs().All() {
		attributes := resource.Resource().Attributes()
		if text(attributes, "service.name") != incident.Service {
			continue
		}
		for _, line := range resource.ScopeLogs().At(0).LogRecords().All() {
			if strings.HasPrefix(line.Body().Str(), "Started payment "+incident.Value) {
				assert.Equal(t, incident.Start, line.Timestamp().AsTime())
				starts++
			}
			if line.SeverityNumber() >= plog.SeverityNumberWarn && strings.Contains(line.Body().Str(), "connection") {
				complaints[text(attributes, incident.Key) == incident.Value]++
			}
		}
	}
	assert.Equal(t, upgradedReplicas, starts)
	assert.Greater(t, complaints[true], 100)
	assert.Less(t, complaints[false], 15)
}

func TestEveryCauseStandsOutAndNothingMirrorsIt(t *testing.T) {
	causes := Causes()
	require.Contains(t, causes, DefaultIncident(testNow).Cause)
	// One in seven reaches every service and kind of cause, in a few seconds.
	for i, cause := range causes {
		if i%7 != 0 && cause.Key != versionKey {
			continue
		}
		t.Run(cause.Service+" "+cause.Key+"="+cause.Value, func(t *testing.T) {
			incident := Incident{Cause: cause, Start: testNow.Add(-6 * time.Minute)}
			r := record(t, Config{Seed: uint64(i), Start: incident.Start.Add(-time.Minute), Incident: incident}, testNow)
			assert.Greater(t, share(r.serverSpans("checkout", incident.Start, testNow), slow), 0.08)

			spans := r.serverSpans(cause.Service, testStart, testNow)
			culprit := pair{cause.Key, cause.Value}
			withSlowness := correlations(spans, slow)
			ranked := slices.SortedFunc(maps.Keys(withSlowness), func(a, b pair) int { return cmp.Compare(withSlowness[b], withSlowness[a]) })
			assert.Equal(t, culprit, ranked[0])
			assert.Less(t, withSlowness[culprit], 0.99, "the cause does not explain everything")

			innocentKeys := map[string]bool{}
			for other, correlation := range correlations(spans, func(s seenSpan) bool { return slices.Contains(s.pairs(), culprit) }) {
				if other.key != cause.Key {
					innocentKeys[other.key] = true
					assert.Less(t, math.Abs(correlation), 0.85, "%v mirrors the cause", other)
				}
			}
			assert.GreaterOrEqual(t, len(innocentKeys), 12)
		})
	}
}

func TestImpossibleIncidentsAreRefused(t *testing.T) {
	_, err := New(Config{Incident: Incident{Cause: Cause{"payment", "colour", "red"}}})
	require.ErrorContains(t, err, `colour="red" on service "payment"`)

	backwards := DefaultIncident(testNow)
	backwards.End = backwards.Start.Add(-time.Minute)
	_, err = New(Config{Incident: backwards})
	require.ErrorContains(t, err, "end 1m0s before it starts")
}

type pair struct{ key, value string }

func (s seenSpan) pairs() (pairs []pair) {
	for _, attributes := range []pcommon.Map{s.Attributes(), s.resource} {
		for key, value := range attributes.All() {
			pairs = append(pairs, pair{key, value.AsString()})
		}
	}
	return pairs
}

// correlations gives the phi coefficient between being selected and each attribute value that varies.
func correlations(spans []seenSpan, selected func(seenSpan) bool) map[pair]float64 {
	having, both := map[pair]float64{}, map[pair]float64{}
	all, chosen := float64(len(spans)), 0.0
	for _, s := range spans {
		var weight float64
		if selected(s) {
			weight = 1
		}
		chosen += weight
		for _, p := range s.pairs() {
			having[p]++
			both[p] += weight
		}
	}
	phi := map[pair]float64{}
	for p, n := range having {
		if n < all {
			phi[p] = (all*both[p] - n*chosen) / math.Sqrt(n*(all-n)*chosen*(all-chosen))
		}
	}
	return phi
}
