// Package worker runs users' SQL in child processes of the same binary. DuckDB cannot interrupt one call of a
// function, or bound its memory, and a process can always be killed. So the server never gives a user's text
// to its own DuckDB, even to parse.
//
// A worker knows nothing of the catalog. The server tells it which files and inlined rows a query reads.
package worker

import (
	"context"
	"errors"
	"fmt"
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
	// growthWait is how long a query that needs more memory waits for the others to end.
	growthWait = 2 * time.Second
)

var (
	// ErrDisplaced ends a query whose worker an urgent one has taken. It can be run again.
	ErrDisplaced = errs.TryAgain.Errorf("the query was stopped so that an alert rule could run")
	// ErrNoMoreMemory says that AcquireLarger has no more to give than Acquire did.
	ErrNoMoreMemory = errors.New("no more memory is free")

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
	// Urgent goes ahead of the queue. After a third of the time to its deadline, it takes the worker of a query that is not urgent,
	// and after two thirds that of any query.
	Urgent bool
}

// Pool starts workers when they are needed, and ends them when they are idle. It is safe for concurrent use.
//
// Its memory and its spill space are cut into equal parts, one for each query that may run. A busy worker has one part,
// or several if its query did not fit in one. Idle workers live in the memory of the parts that are free.
type Pool struct {
	options Options
	parts   int

	mu sync.Mutex
	// busy and idle are in the order in which workers became so.
	busy, idle []*Worker
	queue      []*Claim
	closed     bool
	// changed is closed and replaced when a waiting query should look again.
	changed chan struct{}
}

// NewPool starts no process.
func NewPool(options Options) *Pool {
	parts := max(1, min(options.Queries, int(options.MemoryBytes/minPartBytes)))
	return &Pool{options: options, parts: parts, changed: make(chan struct{})}
}

// Acquire waits its turn for a worker with one part of the pool.
func (p *Pool) Acquire(ctx context.Context, claim Claim) (*Worker, error) {
	p.mu.Lock()
	err := p.awaitTurnLocked(ctx, &claim)
	if err != nil {
		p.mu.Unlock()
		return nil, err
	}
	return p.takeAndUnlock(ctx, claim, 1)
}

// AcquireLarger is for a query that ran out of memory, and whose worker has been released.
// It gives the others a moment to end, and returns a worker with every part that is then free.
func (p *Pool) AcquireLarger(ctx context.Context, claim Claim) (*Worker, error) {
	if p.parts == 1 {
		return nil, ErrNoMoreMemory
	}
	waiting, cancel := context.WithTimeout(ctx, growthWait)
	defer cancel()
	p.mu.Lock()
	for len(p.busy) > 0 && waiting.Err() == nil {
		p.awaitChangeLocked(waiting, nil)
	}
	free := p.freeLocked()
	if free < 2 {
		p.mu.Unlock()
		return nil, ErrNoMoreMemory
	}
	return p.takeAndUnlock(ctx, claim, free)
}

// awaitTurnLocked returns when a part is free and no claim is ahead of this one.
func (p *Pool) awaitTurnLocked(ctx context.Context, claim *Claim) error {
	place := len(p.queue)
	var overdue <-chan time.Time
	if claim.Urgent {
		for place > 0 && !p.queue[place-1].Urgent {
			place--
		}
		if deadline, found := ctx.Deadline(); found {
			overdue = time.Tick(time.Until(deadline) / 3)
		}
	}
	p.queue = slices.Insert(p.queue, place, claim)
	defer func() {
		p.queue = slices.DeleteFunc(p.queue, func(other *Claim) bool { return other == claim })
		p.signalLocked()
	}()
	alarms := 0
	for !p.closed && (p.queue[0] != claim || p.freeLocked() == 0) {
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("waiting behind %d other queries: %w", len(p.busy), err)
		}
		if p.awaitChangeLocked(ctx, overdue) {
			alarms++
			p.displaceLocked(alarms > 1)
		}
	}
	return nil
}

// awaitChangeLocked gives up the lock while it waits.
func (p *Pool) awaitChangeLocked(ctx context.Context, alarm <-chan time.Time) (alarmed bool) {
	changed := p.changed
	p.mu.Unlock()
	defer p.mu.Lock()
	select {
	case <-alarm:
		return true
	case <-changed:
	case <-ctx.Done():
	}
	return false
}

func (p *Pool) signalLocked() {
	close(p.changed)
	p.changed = make(chan struct{})
}

// displaceLocked stops the query that has least to lose. Among urgent ones it stops the oldest, which may be stuck.
func (p *Pool) displaceLocked(evenIfUrgent bool) {
	for _, w := range slices.Backward(p.busy) {
		if !w.urgent && w.process.isAlive() {
			w.process.kill(ErrDisplaced)
			return
		}
	}
	if evenIfUrgent && len(p.busy) > 0 {
		p.busy[0].process.kill(ErrDisplaced)
	}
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

// takeAndUnlock makes a worker busy. A new one opens its DuckDB outside the lock.
func (p *Pool) takeAndUnlock(ctx context.Context, claim Claim, parts int) (*Worker, error) {
	w, opening, err := p.takeLocked(claim, parts)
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
func (p *Pool) takeLocked(claim Claim, parts int) (w *Worker, opening *request, err error) {
	if p.closed {
		return nil, nil, errClosed
	}
	w = p.takeIdleLocked(claim.Tenant, parts)
	p.makeRoomLocked(p.freeLocked() - parts)
	if w == nil {
		w, opening, err = p.start(claim.Tenant, parts)
		if err != nil {
			return nil, nil, errs.TryAgain.Errorf("starting a process for the query: %w", err)
		}
	}
	w.urgent = claim.Urgent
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
