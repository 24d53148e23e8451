package health

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/maintenance/retention"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
)

const (
	day = 24 * time.Hour
	// minHistory is the least from which anything is projected, and horizonDays how far.
	minHistory  = time.Hour
	horizonDays = 3650
	// rateWindow takes in a week's rhythm.
	rateWindow = 7 * day
	// expiryWindow gathers the files that are due at about one time.
	expiryWindow = time.Hour
	// levelTolerance is how near its level a size counts as level.
	levelTolerance = 0.1
)

// Outlook is what retention will do to the lake, if data goes on arriving as it has.
type Outlook struct {
	Time       time.Time      `json:"time"`
	WaitsUntil *time.Time     `json:"waits_until" nullable:"true" doc:"Set while new settings, which these figures assume, wait before they remove anything"`
	Trend      string         `json:"trend" enum:"levels_off,max_bytes,fills_disk,unlimited,unknown" doc:"What ends the growth. It is unknown with under an hour of recent rows"`
	LevelBytes *int64         `json:"level_bytes" nullable:"true" doc:"The size at which it ends"`
	LevelAt    *time.Time     `json:"level_at" nullable:"true" doc:"When, to the day; null if it has, or if that is not known"`
	Tables     []TableOutlook `json:"tables" doc:"Those that have rows"`
}

// TableOutlook is one tenant's signal.
type TableOutlook struct {
	Tenant        string    `json:"tenant"`
	Table         string    `json:"table_name"`
	Oldest        time.Time `json:"oldest" doc:"The time of the oldest row"`
	MaxAgeSeconds float64   `json:"max_age_seconds" doc:"0 if rows never go for their age"`
	Next          *Expiry   `json:"next_expiry,omitempty" doc:"Absent if rows never go for their age"`
	BytesPerDay   *float64  `json:"bytes_per_day" nullable:"true" doc:"Of the rows whose times are in the last week; null with under an hour of them"`
	LevelBytes    *int64    `json:"level_bytes" nullable:"true" doc:"Where its age limit holds its size; null if it has none, or the rate is not known"`
}

// Expiry is the rows of a table that are due first, with those due within an hour of them.
type Expiry struct {
	At time.Time `json:"at" doc:"They go in the first cycle after this"`
	retention.Removal
}

// NewOutlook projects the lake's tables under a policy, which removes nothing before waitsUntil if that is set.
func NewOutlook(status Status, tables []catalog.Parts, policy retention.Policy, waitsUntil *time.Time) Outlook {
	o := Outlook{Time: status.Time, WaitsUntil: waitsUntil, Tables: []TableOutlook{}}
	notBefore := status.Time
	if waitsUntil != nil && waitsUntil.After(notBefore) {
		notBefore = *waitsUntil
	}
	sizes := make([]float64, horizonDays+1)
	var isArriving, lacksHistory, hasNoAge, growsForEver bool
	for _, table := range tables {
		if table.Empty() {
			continue
		}
		rule := policy.For(table.Table)
		row := TableOutlook{
			Tenant: table.Table.Tenant, Table: table.Table.Schema.Name, Oldest: retention.RemovalOf(table).From,
			MaxAgeSeconds: rule.MaxAge.Seconds(), Next: nextExpiry(table, rule, notBefore),
		}
		parts := sizedExtents(table)
		rate, known := dailyRate(parts, rule, status.Time)
		if known {
			row.BytesPerDay = &rate
		}
		if known && rule.MaxAge > 0 {
			row.LevelBytes = new(int64(rate * daysHeld(rule)))
		}
		addSizes(sizes, parts, rule, rate, status.Time)
		isArriving = isArriving || rate > 0
		lacksHistory = lacksHistory || !known
		hasNoAge = hasNoAge || rule.MaxAge == 0
		growsForEver = growsForEver || rule.MaxAge == 0 && rate > 0
		o.Tables = append(o.Tables, row)
	}
	sizes[0] = float64(status.LiveBytes) // what is overdue is still there
	switch {
	case isArriving && !lacksHistory:
		o.project(status, sizes, growsForEver)
	case hasNoAge && status.MaxBytes == 0:
		o.Trend = "unlimited"
	default:
		o.Trend = "unknown"
	}
	return o
}

// project finds what ends the growth, given the size on each day from today.
func (o *Outlook) project(status Status, sizes []float64, growsForEver bool) {
	end := func(trend string, bytes int64, days int) {
		o.Trend = trend
		o.LevelBytes = &bytes
		if days > 0 {
			o.LevelAt = new(status.Time.AddDate(0, 0, days))
		}
	}
	trend, limit := "fills_disk", status.LiveBytes+max(status.FreeBytes-status.MinFreeBytes, 0)
	if status.Limit == "max_bytes" {
		trend, limit = "max_bytes", status.MaxBytes
	}
	reached := slices.IndexFunc(sizes, func(size float64) bool { return size >= float64(limit) })
	switch {
	case reached >= 0 && status.Limit != "none":
		end(trend, limit, reached)
	case growsForEver:
		o.Trend = "unlimited"
	default:
		level := sizes[horizonDays]
		from := horizonDays
		for from > 0 && math.Abs(sizes[from-1]-level) <= level*levelTolerance {
			from--
		}
		end("levels_off", int64(level), from)
	}
}

func nextExpiry(table catalog.Parts, rule retention.Rule, notBefore time.Time) *Expiry {
	if rule.MaxAge == 0 {
		return nil
	}
	first := int64(math.MaxInt64)
	for _, extent := range table.Extents() {
		first = min(first, rule.Due(extent).To)
	}
	last := first + expiryWindow.Microseconds()
	if first < notBefore.UnixMicro() { // all that is overdue goes together
		first = notBefore.UnixMicro()
		last = first
	}
	due := table.Where(func(e datafile.Extent) bool { return rule.Due(e).To <= last })
	return &Expiry{At: time.UnixMicro(first).UTC(), Removal: retention.RemovalOf(due)}
}

// sizedExtent is a file or a slice.
type sizedExtent struct {
	datafile.Extent
	bytes float64
}

func sizedExtents(table catalog.Parts) (all []sizedExtent) {
	for _, file := range table.Files {
		all = append(all, sizedExtent{file.Extent, float64(file.Size + file.SidecarSize)})
	}
	for _, slice := range table.Slices {
		all = append(all, sizedExtent{slice.Extent, float64(slice.Size)})
	}
	return all
}

// dailyRate goes by the rows' own times, so that an import counts for the days that it covers, and not as one day's growth.
// It looks no further back than retention has left whole. With no recent rows it is zero.
func dailyRate(parts []sizedExtent, rule retention.Rule, now time.Time) (bytes float64, known bool) {
	window := rateWindow
	if rule.MaxAge > 0 {
		window = min(window, max(rule.MaxAge, rule.Grace))
	}
	from, to := now.Add(-window).UnixMicro(), now.UnixMicro()
	earliest := to
	for _, part := range parts {
		start, end := max(part.MinTime, from), min(part.MaxTime, to)
		if start <= end {
			earliest = min(earliest, start)
			bytes += part.bytes * float64(end-start+1) / float64(part.MaxTime-part.MinTime+1)
		}
	}
	if bytes == 0 {
		return 0, true
	}
	history := time.Duration(to-earliest) * time.Microsecond
	if history < min(minHistory, window/2) || history == 0 {
		return 0, false
	}
	return bytes * float64(day) / float64(history), true
}

// daysHeld is how many days' rows a table has just before a file goes, since a file waits for its last row.
func daysHeld(rule retention.Rule) float64 {
	if rule.MaxAge == 0 {
		return math.Inf(1)
	}
	kept := float64(max(rule.MaxAge, rule.Grace)) / float64(day)
	return kept + min(kept, 1)
}

// addSizes adds a table's size on each day from now: what it has and is not yet due, and what arrives and stays.
func addSizes(sizes []float64, parts []sizedExtent, rule retention.Rule, rate float64, now time.Time) {
	slices.SortFunc(parts, func(a, b sizedExtent) int { return cmp.Compare(rule.Due(a.Extent).To, rule.Due(b.Extent).To) })
	var present float64
	for _, part := range parts {
		present += part.bytes
	}
	for days := range sizes {
		for len(parts) > 0 && rule.Expired(parts[0].Extent, now.Add(time.Duration(days)*day)) {
			present -= parts[0].bytes
			parts = parts[1:]
		}
		sizes[days] += present + rate*min(float64(days), daysHeld(rule))
	}
}
