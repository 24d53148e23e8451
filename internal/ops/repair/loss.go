package repair

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// Loss is where a new catalog has fewer rows than the old one.
type Loss struct {
	Table string `json:"table"`
	// Day is empty for a table that another program changed, which is counted as a whole.
	Day   string `json:"day,omitempty"`
	Had   int64  `json:"rows_before"`
	Keeps int64  `json:"rows_after"`
}

func (l Loss) String() string {
	where := l.Table
	if l.Day != "" {
		where += " on " + l.Day
	}
	return fmt.Sprintf("%d of the %d rows of %s", l.Had-l.Keeps, l.Had, where)
}

// keep counts rows that the new catalog gets, if the old one had committed them. Others must not make up for lost ones.
func (r *rebuilder) keep(at partition, count int64, requests ...datafile.Range) {
	wasCommitted := slices.ContainsFunc(requests, func(run datafile.Range) bool {
		return run.First <= r.census.Committed[run.Writer] || strings.HasPrefix(run.Writer, recoveredWriter)
	})
	if wasCommitted || r.census.Committed == nil {
		r.kept[at] += count
	}
}

// findLosses compares r.kept with the old catalog, as far as that could be counted. A gain in one place offsets no loss in another.
func (r *rebuilder) findLosses() {
	kept := map[string]map[rows.Day]int64{}
	for at, count := range r.kept {
		prefix := at.asTable().Prefix()
		if kept[prefix] == nil {
			kept[prefix] = map[rows.Day]int64{}
		}
		kept[prefix][at.day] = count
	}
	for _, prefix := range slices.Sorted(maps.Keys(r.census.Tables)) {
		for _, place := range compare(r.census.Tables[prefix], kept[prefix]) {
			if place.Keeps < place.Had {
				r.Losses = append(r.Losses, place)
			}
		}
	}
}

func compare(old *catalog.TableCensus, kept map[rows.Day]int64) (places []Loss) {
	if len(old.ForeignFiles) > 0 || total(old.RowsByDay) != old.Rows {
		return []Loss{{Table: old.Name, Had: old.Rows, Keeps: total(kept)}}
	}
	for _, day := range slices.Sorted(maps.Keys(old.RowsByDay)) {
		places = append(places, Loss{Table: old.Name, Day: day.Start().Format(time.DateOnly), Had: old.RowsByDay[day], Keeps: kept[day]})
	}
	return places
}

func total(byDay map[rows.Day]int64) (sum int64) {
	for _, count := range byDay {
		sum += count
	}
	return sum
}

// refusal is the error of a rebuild that has losses, and may not accept them.
func (r *rebuilder) refusal() error {
	const linesShown = 20
	var lost int64
	var lines []string
	for _, loss := range r.Losses {
		lost += loss.Had - loss.Keeps
		lines = append(lines, loss.String())
	}
	lines = append(lines, r.Unrecoverable...)
	if len(lines) > linesShown {
		lines = append(lines[:linesShown], "and more, which --dry-run lists")
	}
	return errs.Conflict.Errorf("the rebuilt catalog would have fewer rows than the old one, so nothing was changed. It would lose %d:\n  %s\n"+
		"Copy missing or damaged files back from a backup, or run it again with --accept-loss to go on without those rows", lost, strings.Join(lines, "\n  "))
}
