package schema

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// testdata/columns.txt lists what stored lakes depend on. Lines may be added after a table's last, and none may change.
func TestStoredColumnsNeverChange(t *testing.T) {
	var declared strings.Builder
	for _, table := range Tables() {
		for _, c := range table.Columns {
			fmt.Fprintf(&declared, "%s %d %s %s nullable=%t\n", table.Name, c.FieldID, c.Name, c.SQLType(), c.Is(Nullable))
		}
	}
	stored, err := os.ReadFile("testdata/columns.txt")
	require.NoError(t, err)
	require.Equal(t, string(stored), declared.String())
}

func TestTenantNames(t *testing.T) {
	for _, name := range []string{"main", "a", "team_2", strings.Repeat("a", 63)} {
		require.NoError(t, CheckTenant(name))
	}
	for _, name := range []string{"", "Main", "2a", "_a", "a-b", "a/b", "..", "a\n", "é", "pg_catalog", "information_schema", strings.Repeat("a", 64)} {
		require.ErrorContains(t, CheckTenant(name), "tenant name", "%q", name)
	}
}
