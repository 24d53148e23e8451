package retention_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/table/schema"
)

func randomChoices(random *rand.Rand) retention.Choices {
	ages := []time.Duration{0, time.Hour, day, 30 * day, retention.Default}
	choices := retention.Choices{Overrides: map[string]time.Duration{}}
	if random.IntN(2) == 0 {
		choices.MaxAge = &ages[random.IntN(len(ages)-1)]
	}
	if random.IntN(2) == 0 {
		choices.Grace = &ages[random.IntN(len(ages))]
	}
	if random.IntN(4) == 0 {
		choices.MaxBytes = new(random.Int64N(3))
	}
	for _, key := range []string{".logs", ".spans", "shop.", "shop.logs"} {
		if random.IntN(3) == 0 {
			choices.Overrides[key] = ages[random.IntN(len(ages))]
		}
	}
	return choices
}

// removesSooner tries rows of every age that tells the random policies apart.
func removesSooner(next, last retention.Policy) bool {
	ages := []time.Duration{time.Minute, 2 * time.Hour, 2 * day, 40 * day}
	for _, tenant := range []string{"main", "shop"} {
		for _, signal := range schema.Tables() {
			table := catalog.Table{Tenant: tenant, Schema: signal}
			for _, age := range ages {
				for _, stay := range ages {
					extent := datafile.Extent{MaxTime: noon.Add(-age).UnixMicro(), LastArrival: noon.Add(-stay).UnixMicro()}
					if next.For(table).Expired(extent, noon) && !last.For(table).Expired(extent, noon) {
						return true
					}
				}
			}
		}
	}
	return next.MaxBytes > 0 && (last.MaxBytes == 0 || next.MaxBytes < last.MaxBytes)
}

func TestOnlyAChoiceCanRemoveRowsSooner(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	last := retention.Policy{MaxAge: 30 * day, GraceFollowsAge: true}
	for range 3000 {
		before := last.String()
		choices := randomChoices(random)
		next := choices.Apply(last)
		require.Equal(t, removesSooner(next, last), next.IsStricterThan(last), "from %s to %s", last, next)
		harmless := choices.ApplyHarmless(last)
		require.False(t, removesSooner(harmless, last), "from %s to %s", last, harmless)
		require.Equal(t, next.String(), choices.Apply(harmless).String())
		require.Equal(t, before, retention.Choices{}.Apply(last).String())
		last = next
	}
}

func TestALongerAgeMakesTheEndOfAnOverrideHarmless(t *testing.T) {
	last := retention.Policy{MaxAge: day, Overrides: map[string]time.Duration{".logs": 7 * day}}
	choices := retention.Choices{MaxAge: new(9 * day), Overrides: map[string]time.Duration{".logs": retention.Default, ".spans": time.Hour}}
	require.Equal(t, "max_age=9d, grace=0s", choices.ApplyHarmless(last).String())
}

func TestTheDefaultGraceBoundsMerges(t *testing.T) {
	rule := retention.Policy{MaxAge: 30 * day, GraceFollowsAge: true}.For(catalog.Table{Tenant: "main", Schema: schema.Logs.Table})
	arrivingFor := func(d time.Duration) datafile.Extent {
		return datafile.Extent{MaxTime: day.Microseconds() - 1, LastArrival: d.Microseconds()}
	}
	require.True(t, rule.AllowsMerge(arrivingFor(day+time.Minute)), "a day's rows, the last of them a little late")
	require.False(t, rule.AllowsMerge(arrivingFor(26*time.Hour)), "later rows would renew the stay of the first")
}
