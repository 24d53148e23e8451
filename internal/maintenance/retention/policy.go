// Package retention removes what the lake no longer needs: rows past their age or beyond
// the size limit, old snapshots, the files that only those had, and orphans.
package retention

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
)

// Policy says how long rows stay, and how many. A zero age or size is no limit.
type Policy struct {
	MaxAge time.Duration `json:"max_age"`
	// Grace is how long rows stay after they arrive, however old they are.
	Grace time.Duration `json:"grace"`
	// GraceFollowsAge makes each table's grace at least its own age.
	GraceFollowsAge bool  `json:"grace_follows_age,omitempty"`
	MaxBytes        int64 `json:"max_bytes"`
	// Overrides has the age for a "tenant.table", a "tenant." or a ".table", of which the first that is present counts.
	Overrides map[string]time.Duration `json:"overrides,omitempty"`
}

// Rule is a policy's ages for one table.
type Rule struct{ MaxAge, Grace time.Duration }

// For returns a table's rule.
func (p Policy) For(table catalog.Table) Rule {
	for _, key := range []string{table.String(), table.Tenant + ".", "." + table.Schema.Name} {
		if age, found := p.Overrides[key]; found {
			return p.RuleFor(age)
		}
	}
	return p.RuleFor(p.MaxAge)
}

// RuleFor returns the rule of a table that has an age.
func (p Policy) RuleFor(age time.Duration) Rule {
	if p.GraceFollowsAge {
		return Rule{age, max(age, p.Grace)}
	}
	return Rule{age, p.Grace}
}

// String spells the policy with the configuration's keys.
func (p Policy) String() string {
	age := func(d time.Duration) string {
		if d == 0 {
			return "0 (for ever)"
		}
		return model.Duration(d).String()
	}
	grace := model.Duration(p.Grace).String()
	switch {
	case p.GraceFollowsAge && p.Grace > 0:
		grace = "default (as max_age, and at least " + grace + ")"
	case p.GraceFollowsAge:
		grace = "default (as max_age)"
	}
	settings := []string{"max_age=" + age(p.MaxAge), "grace=" + grace}
	if p.MaxBytes > 0 {
		settings = append(settings, fmt.Sprint("max_bytes=", bytesize.Size(p.MaxBytes)))
	}
	for _, key := range slices.Sorted(maps.Keys(p.Overrides)) {
		tenant, table, _ := strings.Cut(key, ".")
		path := ""
		if tenant != "" {
			path += "tenants." + tenant + "."
		}
		if table != "" {
			path += "signals." + table + "."
		}
		settings = append(settings, path+"max_age="+age(p.Overrides[key]))
	}
	return strings.Join(settings, ", ")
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
	longest := 24 * time.Hour
	if r.Grace >= r.MaxAge {
		longest += time.Hour // arrival decides, and one day's rows take a little over a day to arrive
	}
	slack := min(longest, 2*max(r.MaxAge, r.Grace))
	return r.MaxAge == 0 || r.Due(joined).Len() <= slack.Microseconds()
}
