package alert

import (
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// never is the time until a limit that is not being approached.
const never = 3650 * 24 * time.Hour

// size is some tenants' bytes at one time.
type size struct {
	at    time.Time
	bytes float64
}

// growth is how some tenants' data has grown, and how long retention keeps it.
type growth struct {
	// sizes has about one for each hour, and ends with the present.
	sizes []size
	// maxAge is the longest that retention keeps any of it, or 0 if it keeps some for ever.
	maxAge time.Duration
}

// growthOf is of one tenant, or of all for an empty name.
func (f *facts) growthOf(tenant string) (g growth) {
	for _, sample := range f.sizes {
		if tenant != "" && sample.Tenant != tenant || !sample.Time.Before(f.at) {
			continue
		}
		if len(g.sizes) == 0 || !g.sizes[len(g.sizes)-1].at.Equal(sample.Time) {
			g.sizes = append(g.sizes, size{at: sample.Time})
		}
		g.sizes[len(g.sizes)-1].bytes += float64(sample.Bytes)
	}
	now := size{at: f.at}
	forEver := false
	for _, table := range f.tables {
		named := slices.IndexFunc(schema.Tables(), func(t *schema.Table) bool { return t.Name == table.Table })
		if tenant != "" && table.Tenant != tenant || table.Bytes == 0 || named < 0 {
			continue
		}
		now.bytes += float64(table.Bytes)
		rule := f.maintenance.Retention.For(catalog.Table{Tenant: table.Tenant, Schema: schema.Tables()[named]})
		g.maxAge = max(g.maxAge, rule.MaxAge, rule.Grace)
		forEver = forEver || rule.MaxAge == 0
	}
	g.sizes = append(g.sizes, now)
	if forEver {
		g.maxAge = 0
	}
	return g
}

// rate is in bytes a nanosecond. It is the lesser of two: the mean of the last day, which allows for
// retention's daily steps, and the median of the last hours, which one import does not move.
func (g growth) rate() float64 {
	const (
		// recent is how many hours the median is of.
		recent = 6
		// least is how many hours of history a projection needs.
		least = 5
	)
	if len(g.sizes) <= least {
		return 0
	}
	between := func(a, b size) float64 { return (b.bytes - a.bytes) / float64(b.at.Sub(a.at)) }
	last := len(g.sizes) - 1
	var hourly []float64
	for i := max(0, last-recent); i < last; i++ {
		hourly = append(hourly, between(g.sizes[i], g.sizes[i+1]))
	}
	slices.Sort(hourly)
	dayAgo := slices.IndexFunc(g.sizes, func(s size) bool { return g.sizes[last].at.Sub(s.at) < 24*time.Hour })
	return min(hourly[(len(hourly)-1)/2], between(g.sizes[max(0, dayAgo-1)], g.sizes[last]))
}

// timeToFill allows for retention. Data stops growing once it is as old as it may get: from then on, what arrives
// replaces what arrived that long before.
func (g growth) timeToFill(room float64) time.Duration {
	rate := g.rate()
	now := g.sizes[len(g.sizes)-1]
	if room <= 0 {
		return 0
	}
	if rate <= 0 {
		return never
	}
	wait := room / rate
	age := now.at.Sub(g.sizes[0].at)
	untilExpiry := float64(g.maxAge - age)
	if age < g.maxAge && wait > untilExpiry {
		// Retention begins before the room is used up, and from then on removes data at the mean rate so far.
		net := rate - now.bytes/float64(age)
		if net <= 0 {
			return never
		}
		wait = untilExpiry + (room-rate*untilExpiry)/net
	}
	if g.maxAge > 0 && wait > float64(g.maxAge) || wait > float64(never) {
		return never
	}
	return time.Duration(wait)
}

func (f *facts) quotaFullIn(tenant string) float64 {
	g := f.growthOf(tenant)
	quota := f.quota(tenant)
	retentionComesFirst := f.status.MaxBytes > 0 && f.status.MaxBytes < quota
	if quota == 0 || retentionComesFirst {
		return float64(never)
	}
	return float64(g.timeToFill(float64(quota) - g.sizes[len(g.sizes)-1].bytes))
}

func (f *facts) diskFullIn(string) float64 {
	room := f.status.FreeBytes - f.status.MinFreeBytes
	if f.status.Limit != "disk" && room > 0 { // retention makes room first, or the files are in a bucket
		return float64(never)
	}
	return float64(f.growthOf("").timeToFill(float64(room)))
}
