package session

import (
	"context"
	"sync"

	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// spareFooters is how many footers DuckDB may keep beyond what queries need, at some tens of kilobytes each.
const spareFooters = 300

// renewal decides when DuckDB is replaced. DuckDB keeps the footer of every file that it has read until its memory is
// full, long after a merge has deleted the file, and cannot be told to forget. So once it holds many more than a query
// reads, a new DuckDB takes over at a moment when no session is open.
type renewal struct {
	// mu guards the rest. It is held while DuckDB is replaced, which keeps new sessions waiting.
	mu       sync.Mutex
	sessions int
	// keys are those of the files that this DuckDB has been given.
	keys map[string]bool
	// mostAtOnce is the most files that one query was given.
	mostAtOnce int
}

// record notes the files of one query.
func (r *renewal) record(files []catalog.File) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.keys == nil {
		r.keys = map[string]bool{}
	}
	for _, file := range files {
		r.keys[file.Key] = true
	}
	r.mostAtOnce = max(r.mostAtOnce, len(files))
}

// enter counts a session as open until leave, and first replaces DuckDB if that is due.
func (e *Engine) enter(ctx context.Context) (leave func()) {
	r := &e.renewal
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sessions == 0 && len(r.keys) > spareFooters+4*r.mostAtOnce {
		e.replaceDuckDB(context.WithoutCancel(ctx))
		r.keys = nil
		r.mostAtOnce = 0
	}
	r.sessions++
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.sessions--
	}
}

// replaceDuckDB keeps the old one if it holds no footers, or if a new one does not start.
func (e *Engine) replaceDuckDB(ctx context.Context) {
	if !e.options.CacheFooters {
		return
	}
	old := e.db
	if err := e.startDuckDB(ctx); err == nil {
		_ = old.Close() // it holds nothing that must be kept
	}
}
