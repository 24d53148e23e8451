package repair

import (
	"time"

	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// salvageIdentities gives the new catalog the old one's recent identities, and returns the writer that stored each.
// It takes none if any rows are lost: their senders may send them again, and must not be told that they are stored.
func (r *rebuilder) salvageIdentities() (storedBy map[rows.Identity]string) {
	storedBy = map[rows.Identity]string{}
	if len(r.Unrecoverable) > 0 {
		return storedBy
	}
	for _, pack := range r.packs {
		for _, id := range pack.Identities {
			storedBy[id] = pack.Writer
		}
		if pack.Age <= catalog.RetryWindow {
			r.recovered.Identities = append(r.recovered.Identities, pack.Identities...)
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
	if known {
		return first != writerID
	}
	storedBy[request.Identity] = writerID
	if time.Since(time.UnixMicro(request.Arrival)) <= catalog.RetryWindow {
		r.recovered.Identities = append(r.recovered.Identities, request.Identity)
	}
	return false
}
