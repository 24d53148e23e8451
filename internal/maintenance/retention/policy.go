// Package retention removes what the lake no longer needs: rows past their age or beyond
// the size limit, old snapshots, the files that only those had, and orphans.
package retention

import (
	"time"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
)

// Policy says how long rows stay, and how many. A zero age or size is no limit.
type Policy struct {
	MaxAge time.Duration `json:"max_age"`
	// Grace is how long rows stay after they arrive, however old they are.
	Grace    time.Duration `json:"grace"`
	MaxBytes int64         `json:"max_bytes"`
	// Overrides has the age for a "tenant.table", a "tenant." or a ".table", of which the first that is present counts.
	Overrides map[string]time.Duration `json:"overrides,omitempty"`
}

// Rule is a policy's ages for one table.
type Rule struct{ MaxAge, Grace time.Duration }

// For returns a table's rule.
func (p Policy) For(table catalog.Table) Rule {
	for _, key := range []string{table.String(), table.Tenant + ".", "." + table.Schema.Name} {
		if age, found := p.Overrides[key]; found {
			return Rule{age, p.Grace}
		}
	}
	return Rule{p.MaxAge, p.Grace}
}

// Due spans the times at which a part's rows would go, each by itself. The part goes at its end.
func (r Rule) Due(e datafile.Extent) intervals.Span {
	age, grace := r.MaxAge.Microseconds(), r.Grace.Microseconds()
	return intervals.Span{From: max(e.MinTime+age, e.FirstArrival+grace), To: max(e.MaxTime+age, e.LastArrival+grace)}
}

// Expired reports that a part's newest row is past the age, and its last arrival past the grace.
func (r Rule) Expired(e datafile.Extent, now time.Time) bool {
	return r.MaxAge > 0 && r.Due(e).To < now.UnixMicro()
}

// AllowsMerge reports that a file of this extent would keep no row much past its own time.
// Otherwise a trickle of late rows, merged again and again, would keep the first for ever.
func (r Rule) AllowsMerge(joined datafile.Extent) bool {
	slack := min(24*time.Hour, 2*max(r.MaxAge, r.Grace))
	return r.MaxAge == 0 || r.Due(joined).Len() <= slack.Microseconds()
}
