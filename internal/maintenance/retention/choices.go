package retention

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Default takes back the grace or the override that the lake had, where it stands for one in Choices.
const Default time.Duration = math.MinInt64

// Choices are the parts of a Policy that a configuration sets. What is nil or absent stays as the lake had it.
type Choices struct {
	MaxAge, Grace *time.Duration
	MaxBytes      *int64
	Overrides     map[string]time.Duration
}

// Apply returns the lake's last policy with every choice made.
func (c Choices) Apply(last Policy) Policy {
	for _, edit := range c.edits() {
		last = last.with(edit)
	}
	return last
}

// ApplyHarmless makes only the choices that remove no row sooner than the last policy would.
func (c Choices) ApplyHarmless(last Policy) Policy {
	edits := c.edits()
	// One choice can make another harmless, as a longer max_age does the end of an override.
	for remaining := -1; remaining != len(edits); {
		remaining = len(edits)
		edits = slices.DeleteFunc(edits, func(edit func(*Policy)) bool {
			next := last.with(edit)
			if next.IsStricterThan(last) {
				return false
			}
			last = next
			return true
		})
	}
	return last
}

// edits has one function for each choice.
func (c Choices) edits() (edits []func(*Policy)) {
	if c.MaxAge != nil {
		edits = append(edits, func(p *Policy) { p.MaxAge = *c.MaxAge })
	}
	if c.Grace != nil {
		edits = append(edits, func(p *Policy) {
			p.Grace = max(*c.Grace, 0)
			p.GraceFollowsAge = *c.Grace == Default
		})
	}
	if c.MaxBytes != nil {
		edits = append(edits, func(p *Policy) { p.MaxBytes = *c.MaxBytes })
	}
	for _, key := range slices.Sorted(maps.Keys(c.Overrides)) {
		edits = append(edits, func(p *Policy) {
			p.Overrides[key] = c.Overrides[key]
			if c.Overrides[key] == Default {
				delete(p.Overrides, key)
			}
		})
	}
	return edits
}

func (p Policy) with(edit func(*Policy)) Policy {
	overrides := map[string]time.Duration{}
	maps.Copy(overrides, p.Overrides)
	p.Overrides = overrides
	edit(&p)
	return p
}

// IsStricterThan reports that p could remove a row, of any tenant, that other would still keep.
func (p Policy) IsStricterThan(other Policy) bool {
	if p.MaxBytes > 0 && (other.MaxBytes == 0 || p.MaxBytes < other.MaxBytes) {
		return true
	}
	tenants := []string{""} // which stands for all that neither policy names
	for _, overrides := range []map[string]time.Duration{p.Overrides, other.Overrides} {
		for key := range overrides {
			tenant, _, _ := strings.Cut(key, ".")
			tenants = append(tenants, tenant)
		}
	}
	for _, tenant := range tenants {
		for _, signal := range schema.Tables() {
			table := catalog.Table{Tenant: tenant, Schema: signal}
			if p.For(table).isStricterThan(other.For(table)) {
				return true
			}
		}
	}
	return false
}

func (r Rule) isStricterThan(other Rule) bool {
	return r.MaxAge > 0 && (other.MaxAge == 0 || r.MaxAge < other.MaxAge || r.Grace < other.Grace)
}
