// Package worker runs users' SQL in child processes of the same binary. DuckDB cannot interrupt one call of a
// function, or bound its memory, and a process can always be killed. So the server never gives a user's text
// to its own DuckDB, even to parse.
//
// A worker knows nothing of the catalog. The server tells it which files and inlined rows a query reads.
package worker

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/query/duckdb"
)

const (
	// maxIdle bounds the idle workers, of which each tenant needs its own.
	maxIdle = 16
	// lendAfter is how long free parts stay unused for a query that waits for the whole pool.
	lendAfter = 2 * time.Second
)

var (
	// ErrDisplaced ends a query whose worker another has taken. It can be run again.
	ErrDisplaced = errs.TryAgain.Errorf("the query was stopped so that another could run")
	// ErrNoMoreMemory says that AcquireLarger has no more to give than Acquire did.
	ErrNoMoreMemory = errors.New("the query has had all the memory")

	errClosed  = errs.TryAgain.Errorf("the query was stopped because Tarn is stopping or reloading")
	errRetired = errors.New("the worker was retired")
)

// Options bound all the workers of a pool together.
type Options struct {
	// MemoryBytes is the sum of their resident memory.
	MemoryBytes int64
	// SpillDirectory gets a directory for each, and those hold up to SpillBytes.
	SpillDirectory string
	SpillBytes     int64
	// Queries is how many run at once where memory allows.
	Queries int
	// Threads is the most that one has.
	Threads int
	// Directories returns those whose files a tenant's worker may read.
	Directories func(tenant string) []string
	// IdleTimeout is how long a worker is kept for another query.
	IdleTimeout time.Duration
}

// Claim says who a worker is for.
type Claim struct {
	Tenant string
	// Urgent goes ahead of the queue, and displaces other queries before its deadline.
	Urgent bool
}

// Pool starts workers when they are needed, and ends them when they are idle. It is safe for concurrent use.
//
// Its memory and its spill space are cut into equal parts, one for each query that may run. A busy worker has one part,
// or all if its query did not fit in one. Idle workers live in the memory of the parts that are free.
type Pool struct {
	options   Options
	parts     int
	lendAfter time.Duration

	mu sync.Mutex
	// busy and idle are in the order in which workers became so.
	busy, idle []*Worker
	queue      []*waiter
	closed     bool
	// changed is closed and replaced when a waiting query should look again.
	changed chan struct{}
}

// NewPool starts no process.
func NewPool(options Options) *Pool {
	parts := max(1, min(options.Queries, int(options.MemoryBytes/minPartBytes)))
	return &Pool{options: options, parts: parts, lendAfter: lendAfter, changed: make(chan struct{})}
}

// Acquire waits its turn for a worker with one part of the pool.
func (p *Pool) Acquire(ctx context.Context, claim Claim) (*Worker, error) {
	return p.acquire(ctx, &waiter{Claim: claim, parts: 1})
}

// AcquireLarger waits its turn for a worker with the whole pool.
// It is for a query that ran out of memory, and whose worker has been released.
func (p *Pool) AcquireLarger(ctx context.Context, claim Claim) (*Worker, error) {
	if p.parts == 1 {
		return nil, ErrNoMoreMemory
	}
	larger := &waiter{Claim: claim, parts: p.parts}
	lending := time.AfterFunc(p.lendAfter, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		larger.lends = true
		p.signalLocked()
	})
	defer lending.Stop()
	return p.acquire(ctx, larger)
}

func (p *Pool) freeLocked() int {
	free := p.parts
	for _, w := range p.busy {
		free -= w.parts
	}
	return free
}

// share is so many parts of a total.
func (p *Pool) share(total int64, parts int) int64 { return total / int64(p.parts) * int64(parts) }

// acquire makes a worker busy. A new one opens its DuckDB outside the lock.
func (p *Pool) acquire(ctx context.Context, claim *waiter) (*Worker, error) {
	p.mu.Lock()
	if err := p.awaitTurnLocked(ctx, claim); err != nil {
		p.mu.Unlock()
		return nil, err
	}
	w, opening, err := p.takeLocked(claim)
	p.mu.Unlock()
	if opening == nil {
		return w, err
	}
	if _, err := w.process.call(ctx, *opening, nil); err != nil {
		w.Retire()
		return nil, err
	}
	return w, nil
}

// takeLocked returns the tenant's idle worker, or else a new one with the request that opens it.
func (p *Pool) takeLocked(claim *waiter) (w *Worker, opening *request, err error) {
	if p.closed {
		return nil, nil, errClosed
	}
	w = p.takeIdleLocked(claim.Tenant, claim.parts)
	p.makeRoomLocked(p.freeLocked() - claim.parts)
	if w == nil {
		w, opening, err = p.start(claim.Tenant, claim.parts)
		if err != nil {
			return nil, nil, errs.TryAgain.Errorf("starting a process for the query: %w", err)
		}
	}
	w.urgent = claim.Urgent
	w.lender = claim.lender
	w.streaming = false
	p.busy = append(p.busy, w)
	return w, opening, nil
}

// takeIdleLocked prefers the worker that was used last, so that those which are not needed time out.
func (p *Pool) takeIdleLocked(tenant string, parts int) *Worker {
	for i, w := range slices.Backward(p.idle) {
		if w.tenant == tenant && w.parts == parts && w.process.isAlive() {
			w.idleTimer.Stop()
			p.idle = slices.Delete(p.idle, i, i+1)
			return w
		}
	}
	return nil
}

// makeRoomLocked ends idle workers, the oldest first, until the rest fit in so many parts.
func (p *Pool) makeRoomLocked(parts int) {
	var resident int64
	for _, w := range p.idle {
		resident += w.residentBytes
	}
	for resident > p.share(p.options.MemoryBytes, parts) || len(p.idle) > maxIdle {
		oldest := p.idle[0]
		p.idle = slices.Delete(p.idle, 0, 1)
		resident -= oldest.residentBytes
		oldest.Retire()
		<-oldest.process.exited
	}
}

func (p *Pool) start(tenant string, parts int) (*Worker, *request, error) {
	memoryBytes := p.share(p.options.MemoryBytes, parts)
	options := duckdb.Options{
		MemoryBytes:    duckDBBytes(memoryBytes),
		Threads:        max(1, min(p.options.Threads, int(duckDBBytes(memoryBytes)/threadBytes))),
		SpillDirectory: filepath.Join(p.options.SpillDirectory, "sql-"+uuid.NewString()),
		SpillBytes:     p.share(p.options.SpillBytes, parts),
		Directories:    p.options.Directories(tenant),
		CacheFooters:   true,
	}
	started, err := startProcess(memoryBytes, options.SpillDirectory)
	if err != nil {
		return nil, nil, err
	}
	w := &Worker{pool: p, process: started, tenant: tenant, parts: parts}
	go func() { // its parts are free at once, even if its caller is stuck on a client that does not read
		<-started.exited
		p.forget(w)
	}()
	return w, &request{Op: opOpen, DuckDB: options, MemoryBytes: memoryBytes}, nil
}

// keep makes a busy worker idle, unless it has been killed.
func (p *Pool) keep(w *Worker, residentBytes int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !w.process.isAlive() {
		return false
	}
	p.removeLocked(w)
	p.idle = append(p.idle, w)
	w.residentBytes = residentBytes
	w.idleTimer = time.AfterFunc(p.options.IdleTimeout, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if slices.Contains(p.idle, w) {
			w.Retire()
		}
	})
	return true
}

// forget is for a worker that has exited.
func (p *Pool) forget(w *Worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.removeLocked(w)
}

func (p *Pool) removeLocked(w *Worker) {
	isIt := func(other *Worker) bool { return other == w }
	p.busy = slices.DeleteFunc(p.busy, isIt)
	p.idle = slices.DeleteFunc(p.idle, isIt)
	p.signalLocked()
}

// Close kills every worker, and returns when they are gone. Their queries fail.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	all := slices.Concat(p.busy, p.idle)
	for _, w := range all {
		w.process.kill(errClosed)
	}
	p.signalLocked()
	p.mu.Unlock()
	for _, w := range all {
		<-w.process.exited
	}
}
