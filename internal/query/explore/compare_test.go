package explore_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tarnhq/tarn/internal/cli/demo"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/query/explore"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestCompareRanksThePlantedCauseFirst(t *testing.T) {
	g, causes := telemetrytest.NewGenerator(1), []demo.Cause{demo.DefaultIncident(telemetrytest.Epoch).Cause}
	for range 7 {
		causes = append(causes, telemetrytest.Pick(g, demo.Causes()...))
	}
	for seed, cause := range causes {
		t.Run(fmt.Sprint(cause), func(t *testing.T) {
			t.Parallel()
			start := telemetrytest.Epoch.Add(time.Minute)
			shop := must(demo.New(demo.Config{Seed: uint64(seed), Start: telemetrytest.Epoch, Incident: demo.Incident{Cause: cause, Start: start}}))
			l := laketest.NewMaintained(t, laketest.KeepEverything())
			l.Add(otlpdata.FromTraces(shop.Advance(start.Add(6 * time.Minute)).Traces))
			// Across traces it is found from checkout, the service that people notice.
			for across, service := range map[string]string{"rows": cause.Service, "traces": "checkout"} {
				for _, chosen := range []string{"duration>1s", "status=error"} {
					ranked := must(l.Explorer().Compare(t.Context(), explore.CompareRequest{
						OfSignal: explore.OfSignal{Selection: explore.Selection{Window: epochDays, Filter: "kind=server service=" + service}}, Chosen: chosen, Across: across,
					})).Differences
					assert.Equal(t, cause.Key+"="+cause.Value, ranked[0].Key+"="+ranked[0].Value, "%s across %s: %v", chosen, across, ranked[:3])
				}
			}
		})
	}
}
