package metrics_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// addGauges sends a value of each name at every minute from a second to another.
func addGauges(r *rig, resource map[string]any, scope string, first, last int, values map[string]int64) {
	e := exportOf(resource)
	e.Metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Scope().SetName(scope)
	for name, value := range values {
		gauge := e.gauge(name, "")
		for at := first; at <= last; at += 60 {
			addPoint(gauge, at, at).SetIntValue(value)
		}
	}
	r.Add(e.Request)
}

func TestAnOuterGroupingChangesNoMatch(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	resource := func(env string) map[string]any {
		attributes := map[string]any{"service.name": "shop", "service.instance.id": "1"}
		if env != "" {
			attributes["env"] = env
		}
		return attributes
	}
	addGauges(r, resource("prod"), "", 0, 600, map[string]int64{"own": 4, "used": 6, "limit": 2})
	addGauges(r, resource("test"), "", 0, 600, map[string]int64{"other": 8, "used": 50, "limit": 10})
	addGauges(r, resource(""), "", 0, 600, map[string]int64{"bare": 2})
	addGauges(r, resource("prod"), "", 0, 120, map[string]int64{"moved": 1})
	addGauges(r, resource("test"), "", 180, 600, map[string]int64{"moved": 2})
	const prod, test = `{env="prod"}`, `{env="test"}`
	for promQL, want := range map[string]map[string]float64{
		`own / bare`:                             {prod: 2},
		`bare / own`:                             {"{}": 0.5},
		`own / other`:                            {prod: 0.5},
		`own / moved`:                            {prod: 2},
		`(own + bare) / (other - bare)`:          {prod: 1},
		`bare / ignoring (job) group_right own`:  {prod: 0.5},
		`own / ignoring (env) bare`:              {"{}": 2},
		`sum without (env) (own) / (bare + own)`: {"{}": 4.0 / 6},
		`max_over_time((own / bare)[3m:1m])`:     {prod: 2},
		`used - limit`:                           {prod: 4, test: 40},
		`own and other`:                          {prod: 4},
		`own unless bare`:                        {},
		`own or other`:                           {prod: 4},
		`absent_one or other`:                    {test: 8},
	} {
		promQL = "sum by (env) (" + promQL + ")"
		require.Equal(t, want, r.vector(promQL, 300), promQL)
		if len(want) > 0 {
			requireRangeEqualsInstants(r, promQL, 0, 600, 100)
		}
	}
}

func TestOperatorsKeepSendersApart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	shop := map[string]any{"service.name": "shop"}
	addGauges(r, shop, "a", 0, 600, map[string]int64{"open": 1, "scale": 10})
	addGauges(r, shop, "b", 7, 600, map[string]int64{"open": 2})
	for promQL, want := range map[string]float64{
		`sum(open or vector(0))`: 3, `sum(nothing or open)`: 3, `sum(scale or open)`: 10, `sum(open or on (job) scale)`: 3,
		`count(open and open)`: 2, `sum(open and scale)`: 3, `sum(open unless nothing)`: 3, `sum((open unless scale) or vector(0))`: 0,
		`sum without (job) ((open or nothing) and scale)`: 3, `sum(open * ignoring (x) group_left scale)`: 30,
	} {
		r.expectThroughout(promQL, 100, 500, 200, constant(want))
	}
}
