package rollup

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// listSeries adds the series of the view raw, and then stores the next state. DuckDB cannot spill their labels,
// so when there are too many it starts again with smaller partitions. Adding a series twice changes nothing.
func (s *Store) listSeries(ctx context.Context, pinned *session.Session, views []string, tenant string, day rows.Day, next state) error {
	addInPartitions := func(partitions int) error {
		for partition := range partitions {
			reached := s.state
			if partition == partitions-1 {
				reached = next
			}
			condition := fmt.Sprintf("%d = 1 OR series_id %% %[1]d = %d", partitions, partition)
			statements := slices.Concat(views, addSeries(tenant, day, condition))
			if err := s.commit(ctx, pinned, reached, statements...); err != nil {
				return err
			}
		}
		return nil
	}
	const growth, maxPartitions = 8, 4096
	for partitions := 1; ; partitions *= growth {
		err := addInPartitions(partitions)
		if errs.KindOf(err) != errs.TooLarge || partitions >= maxPartitions {
			return err
		}
	}
}

// addSeries only adds and extends, so it needs the new points alone. Removing points clears their days.
//
// Labels are read only for new series, and from one point of each. An aggregate of them over points
// that are not in the order of their series copies them for nearly every point.
func addSeries(tenant string, day rows.Day, condition string) []string {
	start := fmt.Sprintf("make_timestamptz(%d)", day.Start().UnixMicro())
	isKnown := fmt.Sprintf("known.tenant = %s AND known.day = %s AND known.series_id = seen.series_id", tenant, start)
	return []string{
		`CREATE OR REPLACE TEMP TABLE seen AS SELECT series_id, max(description) AS description, min(time) AS first_time, max(time) AS last_time
			FROM raw WHERE ` + condition + " GROUP BY series_id",
		"UPDATE " + Series + " known SET description = seen.description FROM seen WHERE " + isKnown + " AND seen.description > known.description",
		"UPDATE " + Series + ` known SET first_time = least(known.first_time, seen.first_time), last_time = greatest(known.last_time, seen.last_time)
			FROM seen WHERE ` + isKnown,
		"DELETE FROM seen USING " + Series + " known WHERE " + isKnown,
		fmt.Sprintf(`INSERT INTO %s SELECT * FROM (
				SELECT DISTINCT ON (series_id) %s, %s, series_id, %s, seen.description, first_time, last_time
				FROM raw JOIN seen USING (series_id) WHERE time = first_time
			) ORDER BY name`, Series, tenant, start, formatNames("%s", seriesLabels)),
	}
}
