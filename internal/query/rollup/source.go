package rollup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/query/plan"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// selectRows gives a SELECT of what the rollups need of a table's rows. Spans get the column peer.
func (s *Store) selectRows(ctx context.Context, pinned *session.Session, parts catalog.Parts, where string) (string, error) {
	if parts.Table.Schema != schema.Spans.Table {
		return pinned.Select(ctx, parts, where)
	}
	var branches []session.Branch
	for _, file := range parts.Files {
		layout, err := s.lake.Layout(ctx, file)
		if err != nil {
			return "", err
		}
		columns := spanColumns(layout)
		at := slices.IndexFunc(branches, func(b session.Branch) bool { return b.Columns == columns })
		if at < 0 {
			at = len(branches)
			branches = append(branches, session.Branch{Columns: columns, Where: where})
		}
		branches[at].Files = append(branches[at].Files, file)
	}
	inlined, err := pinned.SelectSlices(ctx, parts)
	if err != nil {
		return "", err
	}
	selects, err := pinned.SelectFiles(ctx, branches...)
	if err != nil {
		return "", err
	}
	selects = append(selects, fmt.Sprintf("SELECT %s FROM (%s) WHERE %s", spanColumns(datafile.Layout{}), inlined, where))
	return strings.Join(selects, " UNION ALL "), nil
}

// spanColumns name the database or queue that a span talks to as its peer. Reading the attributes
// is half of a pass's cost, so it is spared where a file promotes those keys or lacks them.
func spanColumns(layout datafile.Layout) string {
	first := func(keys []string) string {
		values := []string{"NULL::VARCHAR"}
		for _, key := range keys {
			if text, mayHave := plan.SparseText(layout, schema.Spans.Attributes, key); mayHave {
				values = append(values, text)
			}
		}
		return "coalesce(" + strings.Join(values, ", ") + ")"
	}
	name := func(peer schema.Peer) string {
		return fmt.Sprintf("CASE WHEN %[1]s IS NOT NULL THEN %[1]s || coalesce('/' || %[2]s, '') END", first(peer.System), first(peer.Name))
	}
	return fmt.Sprintf(`time, service, name, kind, status, duration_ns, trace_id, span_id, parent_span_id,
		CASE WHEN kind IN ('producer', 'consumer') THEN %s WHEN kind <> 'server' THEN %s END AS peer`, name(schema.Queue), name(schema.Database))
}
