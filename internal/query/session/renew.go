package session

import (
	"context"
	"sync"

	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// spareFooters is how many footers DuckDB may keep beyond what queries need, at some tens of kilobytes each.
const spareFooters = 300

// renewal decides when DuckDB is replaced. It keeps the footer of every file that it has read, long after a merge has
// deleted the file, until its memory is full, and cannot be told to forget. So once most are of no use, a new one takes over between queries.
type renewal struct {
	mu       sync.Mutex
	sessions int
	read     map[string]bool
	// widest is the most files of one query.
	widest int
}

func (r *renewal) note(files []catalog.File) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.read == nil {
		r.read = map[string]bool{}
	}
	for _, file := range files {
		r.read[file.Key] = true
	}
	r.widest = max(r.widest, len(files))
}

// enter begins a session, and its function ends it. Engine.db and Engine.inlined do not change in between.
func (e *Engine) enter(ctx context.Context) (leave func()) {
	r := &e.renewal
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sessions == 0 && len(r.read) > spareFooters+4*r.widest {
		// An attached file admits one DuckDB, which therefore keeps no footers. After a failure the old one serves on.
		if old := e.db; e.options.CacheFooters && e.startDuckDB(context.WithoutCancel(ctx)) == nil {
			_ = old.Close()
		}
		r.read, r.widest = nil, 0
	}
	r.sessions++
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.sessions--
	}
}
