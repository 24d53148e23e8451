package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestCountingByHugeKeysIsLeftToSQL(t *testing.T) {
	l, request := laketest.NewMaintained(t, laketest.KeepEverything()), telemetrytest.NamedLogs("a", 300, telemetrytest.Epoch)
	for i, record := range request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
		record.Body().SetStr(fmt.Sprint(i, strings.Repeat("x", 64<<10)))
	}
	l.Add(request)
	for key, want := range map[string]bool{"service": true, "body": false} {
		_, isDirect := counted(t, l, schema.Logs.Table, "", filter.Key{Name: key})
		require.Equal(t, want, isDirect, key)
	}
}
