package session

import (
	"context"
	"sync"

	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// spareFooters is how many footers DuckDB may keep beyond what queries need, at some tens of kilobytes each.
const spareFooters = 300

// footers counts the files that one DuckDB has been given. DuckDB keeps the footer of every file that it has read until
// its memory is full, long after a merge has deleted the file, and cannot be told to forget. It is safe for concurrent use.
type footers struct {
	mu   sync.Mutex
	keys map[string]bool
	// mostAtOnce is the most files that one query was given.
	mostAtOnce int
}

// record notes the files of one query.
func (f *footers) record(files []catalog.File) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.keys == nil {
		f.keys = map[string]bool{}
	}
	for _, file := range files {
		f.keys[file.Key] = true
	}
	f.mostAtOnce = max(f.mostAtOnce, len(files))
}

// havePiledUp reports that DuckDB holds many more than a query reads, and should be replaced.
func (f *footers) havePiledUp() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.keys) > spareFooters+4*f.mostAtOnce
}

// renewal replaces the server's DuckDB once its footers have piled up, at a moment when no session is open.
type renewal struct {
	// mu guards the rest. It is held while DuckDB is replaced, which keeps new sessions waiting.
	mu       sync.Mutex
	sessions int
	footers  *footers
}

// enter counts a session as open until leave, and first replaces DuckDB if that is due.
func (e *Engine) enter(ctx context.Context) (leave func()) {
	r := &e.renewal
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sessions == 0 && r.footers.havePiledUp() {
		e.replaceDuckDB(context.WithoutCancel(ctx))
		r.footers = &footers{}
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
