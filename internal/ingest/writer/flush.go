package writer

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/base/cores"
	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/base/memory"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/layout"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

const (
	// A part is what one goroutine encodes. Its bounds limit that goroutine's memory,
	// and let a large flush use several cores.
	minPartBytes, maxPartBytes = 8 << 20, 48 << 20
	partRows                   = layout.RowGroupRows
	// maxEncoders bounds a flush's memory on a machine with many cores.
	maxEncoders = 8
	// inlineBytes keeps a few huge rows out of the catalog.
	inlineBytes = 512 << 10
)

// The parts that are encoded at once fit the flushes' share of memory.
var (
	encoderCount = max(1, min(cores.Count(), maxEncoders, int(memory.Flushes.Size()/minPartBytes)))
	partBytes    = min(maxPartBytes, float64(memory.Flushes.Size())/float64(encoderCount))
)

// flush turns a run of one writer's requests into one snapshot.
type flush struct {
	requests []*request
	// fresh are those that are not known to be repeats.
	fresh      []*request
	covers     datafile.Range
	inlineRows int
	commitID   string
	// replay means that they are from an earlier writer's log.
	replay bool
	// trim has the commit remove old identities too.
	trim bool
	// encoded survives a failed commit: that commit may have happened, so its files must
	// stay, and the retry must be the same commit.
	encoded []*part
	inDoubt bool
}

// part is the requests for one tenant and table within a range, and what they encode to.
type part struct {
	requests []*request
	covers   datafile.Range
	load     float64 // as a share of the bounds

	files     []catalog.NewFile
	fileTimes []intervals.Set
	slices    []catalog.NewSlice
	// identities are by where their rows went, so that a quarantine forgets no more than it must.
	identities map[catalog.Place][]rows.Identity
}

func newFlush(requests []*request, inlineRows int) *flush {
	first, last := requests[0], requests[len(requests)-1]
	return &flush{
		requests: requests, fresh: requests, inlineRows: inlineRows, commitID: uuid.Must(uuid.NewV7()).String(),
		covers: datafile.Range{Writer: first.writer, First: first.sequence, Last: last.sequence},
	}
}

// acknowledged reports that the senders have been told, so the flush can never be given up.
func (f *flush) acknowledged() bool { return f.requests[0].done == nil }

// errOvertaken means that another writer committed one of a flush's requests after the flush had been encoded.
var errOvertaken = errors.New("another writer has committed one of the requests")

// attempt commits the requests that are no repeats. Each time that it is overtaken, it has at least one fewer to encode.
func (f *flush) attempt(ctx context.Context, l flushTarget, h *history) error {
	for {
		err := f.attemptOnce(ctx, l, h)
		if !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

func (f *flush) attemptOnce(ctx context.Context, l flushTarget, h *history) error {
	find := h.find
	if f.isLate() {
		find = h.findAtAnyAge
	}
	known, knownUpTo, err := find(ctx, f.fresh...)
	if err != nil {
		return err
	}
	// What is encoded already stays as it is, since the history may know it from this very commit.
	if f.encoded == nil {
		f.drop(known)
		known = nil
		if err := f.encode(ctx, l); err != nil {
			return err
		}
	}
	identities := f.identities()
	snapshot, err := l.Commit(ctx, lake.Flush, f.commitID, func(change *catalog.Change) error {
		if err := f.addRows(change); err != nil {
			return err
		}
		if len(known) > 0 || l.IsShared() && anyCommittedAfter(change.Tx, knownUpTo, identities) {
			return errOvertaken
		}
		if f.trim {
			change.TrimIdentities()
		}
		change.AddIdentities(f.covers.Writer, f.identitiesByPlace())
		return nil
	})
	switch {
	case err == nil:
		h.addOwn(packName{snapshot, f.covers.Writer}, identities, f.replay)
	case errors.Is(err, catalog.ErrCommitted) && f.inDoubt: // so long ago that its id is forgotten
		return nil
	case errors.Is(err, catalog.ErrEvicted), errors.Is(err, errOvertaken):
		f.discard(ctx, l)
	case errors.Is(err, catalog.ErrUnknownOutcome):
		f.inDoubt = true
	case l.IsShared() && !f.acknowledged():
		f.discard(ctx, l) // or a rebuild would find rows that the sender is about to send again
	}
	return err
}

// isLate reports that its requests may have been committed elsewhere before the window that the history covers.
func (f *flush) isLate() bool {
	return f.replay || time.Since(time.UnixMicro(f.requests[0].arrival())) > catalog.RetryWindow/2
}

// drop leaves repeats out of the snapshot, which still covers their sequences.
func (f *flush) drop(repeats []*request) {
	if len(repeats) == 0 {
		return
	}
	for _, r := range repeats {
		r.repeat = true
	}
	f.fresh = slices.DeleteFunc(slices.Clone(f.fresh), func(r *request) bool { return r.repeat })
}

func (f *flush) identities() []rows.Identity {
	identities := make([]rows.Identity, 0, len(f.fresh))
	for _, r := range f.fresh {
		if r.identified() {
			identities = append(identities, r.identity)
		}
	}
	return identities
}

func (f *flush) identitiesByPlace() map[catalog.Place][]rows.Identity {
	all := map[catalog.Place][]rows.Identity{}
	for _, p := range f.encoded {
		maps.Copy(all, p.identities)
	}
	return all
}

// anyCommittedAfter reads what other writers have committed since the history caught up, which is about one flush ago.
func anyCommittedAfter(tx *catalog.Tx, snapshot int64, identities []rows.Identity) (found bool) {
	if len(identities) == 0 {
		return false
	}
	ours := make(map[rows.Identity]bool, len(identities))
	for _, id := range identities {
		ours[id] = true
	}
	tx.EachIdentityPack(snapshot+1, func(pack catalog.IdentityPack) {
		found = found || slices.ContainsFunc(pack.Identities, func(id rows.Identity) bool { return ours[id] })
	})
	return found
}

func (f *flush) addRows(change *catalog.Change) error {
	var ingestIDs intervals.Span
	for _, r := range f.fresh {
		if last := r.lastIngestID(); last > 0 {
			ingestIDs = intervals.Span{From: cmp.Or(ingestIDs.From, r.firstIngestID()), To: last}
		}
	}
	if err := change.AdvanceWriter(f.covers, ingestIDs.To); err != nil {
		return err
	}
	for _, p := range f.encoded {
		for i, file := range p.files {
			change.InsertFile(file, p.fileTimes[i])
		}
		for _, slice := range p.slices {
			change.InsertSlice(slice)
		}
	}
	change.NoteArrival(ingestIDs)
	return nil
}

func (f *flush) discard(ctx context.Context, l flushTarget) {
	for _, p := range f.encoded {
		l.Discard(ctx, p.files...)
	}
	f.encoded = nil
}

func (f *flush) encode(ctx context.Context, l flushTarget) error {
	parts := f.split()
	var encoders errgroup.Group
	encoders.SetLimit(encoderCount)
	for _, p := range parts {
		encoders.Go(func() error { return p.encode(ctx, l, f.inlineRows) })
	}
	err := encoders.Wait()
	f.encoded = parts
	if err != nil {
		f.discard(ctx, l)
	}
	return err
}

// split divides the requests so that the parts of each table cover the flush's range with no gap.
func (f *flush) split() []*part {
	type destination struct {
		tenant string
		table  *schema.Table
	}
	// Parts are even, since a small remainder would be encoded twice.
	load := func(rows int, bytes int64) float64 { return max(float64(rows)/partRows, float64(bytes)/partBytes) }
	totals := map[destination]float64{}
	for _, r := range f.fresh {
		totals[destination{r.tenant, r.table}] += load(r.rows, r.size())
	}
	var parts []*part
	open := map[destination]*part{}
	for _, r := range f.fresh {
		to := destination{r.tenant, r.table}
		p := open[to]
		if p == nil || p.load >= totals[to]/math.Ceil(totals[to]) {
			next := &part{covers: f.covers}
			if p != nil {
				p.covers.Last = r.sequence - 1
				next.covers.First = r.sequence
			}
			p = next
			open[to] = p
			parts = append(parts, p)
		}
		p.requests = append(p.requests, r)
		p.load += load(r.rows, r.size())
	}
	return parts
}

func (p *part) encode(ctx context.Context, l flushTarget, inlineRows int) error {
	table, err := l.EnsureTable(ctx, lake.Flush, p.requests[0].tenant, p.requests[0].table)
	if err != nil {
		return err
	}
	batch := borrowBatch(table.Schema)
	defer returnBatch(batch)
	extent := datafile.Extent{FirstArrival: math.MaxInt64, Ranges: []datafile.Range{p.covers}}
	p.identities = map[catalog.Place][]rows.Identity{}
	for _, r := range p.requests {
		if err := r.addTo(batch); err != nil {
			return err
		}
		if r.identified() {
			place := catalog.Place{Table: table.ID, First: p.covers.First, Last: p.covers.Last}
			place.FirstDay, place.LastDay = daysOfLast(batch, r.rows)
			p.identities[place] = append(p.identities[place], r.identity)
		}
		extent.FirstArrival = min(extent.FirstArrival, r.arrival())
		extent.LastArrival = max(extent.LastArrival, r.arrival())
	}
	for _, day := range batch.ByDay() {
		times := day.Times()
		extent.MinTime, extent.MaxTime = times.Hull().From, times.Hull().To
		if isSmall(day, inlineRows) && l.MayInline(ctx, table) {
			p.slices = append(p.slices, catalog.PrepareSlice(table, day, extent))
			continue
		}
		file, err := l.WriteFile(ctx, table, extent, func(w *layout.Writer) error { return w.Write(day) })
		if err != nil {
			return err
		}
		p.files = append(p.files, file)
		p.fileTimes = append(p.fileTimes, times)
	}
	return nil
}

// daysOfLast bounds the days of a batch's last rows.
func daysOfLast(batch *rows.Batch, count int) (first, last rows.Day) {
	times := batch.Vector(batch.Table.Time)
	earliest, latest := int64(math.MaxInt64), int64(math.MinInt64)
	for row := int32(batch.Len - count); row < int32(batch.Len); row++ {
		at := times.Word(times.Ref(row))
		earliest = min(earliest, at)
		latest = max(latest, at)
	}
	return rows.DayOf(earliest), rows.DayOf(latest)
}

func isSmall(day rows.Selection, inlineRows int) bool {
	return len(day.Rows) < inlineRows && day.ExpandedSize() <= inlineBytes
}
