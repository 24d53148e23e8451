package repair

import (
	"maps"
	"slices"
	"time"

	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// salvageIdentities returns the writer that stored each of the old catalog's identities.
// It gives them all up if any rows are lost, since a logged repeat may then be the only copy.
func (r *rebuilder) salvageIdentities() (storedBy map[rows.Identity]string) {
	storedBy = map[rows.Identity]string{}
	if len(r.Unrecoverable) > 0 {
		r.packs = nil
	}
	for _, pack := range r.packs {
		for _, id := range pack.Identities {
			storedBy[id] = pack.Writer
		}
	}
	return storedBy
}

// noteIdentity reports a logged request that repeats another writer's. Otherwise the new catalog gets its identity, as it gets its rows.
func (r *rebuilder) noteIdentity(request writer.Logged, writerID string, storedBy map[rows.Identity]string) (repeat bool) {
	if request.Identity == (rows.Identity{}) {
		return false
	}
	first, known := storedBy[request.Identity]
	if known && first != writerID {
		return true
	}
	storedBy[request.Identity] = writerID
	if time.Since(time.UnixMicro(request.Arrival)) <= catalog.RetryWindow {
		r.identities[request.Identity] = true
	}
	return false
}

// keepIdentities gives the new catalog those of the log, and the old catalog's recent ones unless any rows are lost:
// their senders may send them again, and must not be told that they are stored.
func (r *rebuilder) keepIdentities() {
	for _, pack := range r.packs {
		if len(r.Losses) > 0 || pack.Age > catalog.RetryWindow {
			continue
		}
		for _, id := range pack.Identities {
			r.identities[id] = true
		}
	}
	r.recovered.Identities = slices.Collect(maps.Keys(r.identities))
}
