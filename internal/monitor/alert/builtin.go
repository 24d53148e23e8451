package alert

import (
	"context"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/table/schema"
)

func lakeRule(name, severity, measure string, op Op, threshold, holdFor, description string) Rule {
	return Rule{
		Name: name, Description: description, Severity: severity, Query: RuleQuery{Type: "lake", Measure: measure},
		Op: op, Threshold: threshold, For: holdFor, Every: "1m",
	}
}

var lakeRules = map[string]Rule{
	"lake-small-files": lakeRule("Small files are piling up", "warning", smallFiles, Above, "50", "10m",
		"Merges are not keeping up with this table, and queries slow down with every file."),
	"lake-small-files-critical": lakeRule("Far too many small files", "critical", smallFiles, Above, "200", "10m",
		"Merges have fallen far behind on this table. Look for a failing merge or a full disk."),
	"lake-quota": lakeRule("The storage quota is nearly full", "warning", "quota_full_in", Below, "7d", "10m",
		"At its quota, the tenant's telemetry is refused. Shorten its retention, or raise stored_bytes."),
	"lake-disk": lakeRule("The disk is nearly full", "critical", "disk_full_in", Below, "7d", "10m",
		"At the free-disk floor, telemetry is refused. Free some space, or lower retention's max_age or max_bytes."),
	"lake-snapshots": lakeRule("Too many snapshots", "warning", "snapshot_excess", Above, "2", "10m",
		"The lake commits more than twice as often as flush_interval, the load and the merges explain. Look for a client that asks for flushes."),
	"lake-rollups": lakeRule("The rollups have stalled", "critical", "rollup_delay", Above, "10m", "2m",
		"The overview and the rules about services see nothing new. Tarn's log says why."),
	"lake-maintenance": lakeRule("Maintenance has stalled", "critical", "maintenance_delay", Above, "15m", "2m",
		"Merges or retention have not ended well for too long. Tarn's log says why."),
}

// builtIn puts the rules about the whole server into the default tenant, for those who see all tenants.
func builtIn(ctx context.Context) map[string]Rule {
	rules := map[string]Rule{}
	withServer := access.TenantOf(ctx) == schema.DefaultTenant && seesServer(ctx)
	for id, rule := range lakeRules {
		if withServer || !rule.AboutServer() {
			rules[id] = rule
		}
	}
	return rules
}

func seesServer(ctx context.Context) bool { return access.From(ctx).May(access.ViewAll) }
