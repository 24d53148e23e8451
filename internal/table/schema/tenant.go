package schema

import (
	"regexp"
	"slices"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// DefaultTenant holds the data of a Tarn that has no others.
const DefaultTenant = "main"

// maxTenantLength is PostgreSQL's limit for a name, and far below a directory's.
const maxTenantLength = 63

var (
	tenantPattern = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	duckDBSchemas = []string{"information_schema", "pg_catalog"}
)

// CheckTenant says why a name cannot be a tenant's.
func CheckTenant(name string) error {
	switch {
	case !tenantPattern.MatchString(name):
		return errs.BadInput.Errorf("tenant name %q must be a lowercase letter followed by lowercase letters, digits or underscores", name)
	case len(name) > maxTenantLength:
		return errs.BadInput.Errorf("tenant name %q is longer than %d characters", name, maxTenantLength)
	case slices.Contains(duckDBSchemas, name):
		return errs.BadInput.Errorf("tenant name %q is one of DuckDB's own schemas", name)
	}
	return nil
}
