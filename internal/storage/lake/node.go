package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/db/lease"
	"github.com/tarnhq/tarn/internal/db/postgres"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// DefaultLease is how long a node can be silent before the others go on without it.
const DefaultLease = 15 * time.Second

const nodeCaller Caller = "node"

// node is this process among those that share a catalog. Its row there stands for all its pins and uploads, so
// neither a query of the newest snapshot nor a flush writes anything more than it would in an embedded lake.
type node struct {
	name  string
	lease time.Duration
	slot  int64

	// mu is held from working out what the row should say until it says so.
	mu sync.Mutex
	// oldest is a snapshot that the row is known to protect, with all later ones. mu guards it.
	oldest  int64
	flushes atomic.Pointer[func() (upTo time.Time, interval time.Duration)]

	stop    context.CancelFunc
	stopped chan struct{}
}

func (l *Lake) join(ctx context.Context, length time.Duration) error {
	host, _ := os.Hostname() // it is only for people to read
	n := &node{name: fmt.Sprintf("%s (pid %d)", host, os.Getpid()), lease: cmp.Or(length, DefaultLease), stopped: make(chan struct{})}
	if err := l.enrol(ctx, n, catalog.AllTime.To); err != nil {
		return err
	}
	background, stop := context.WithCancel(context.Background())
	n.stop = stop
	l.node = n
	go func() {
		defer close(n.stopped)
		ticks := time.Tick(min(n.lease/5, time.Second))
		for {
			select {
			case <-background.Done():
				return
			case <-ticks:
				_ = l.Heartbeat(background) // if the catalog is down, all that uses it says so
			}
		}
	}()
	return nil
}

// enrol adds a row for this node, under a new id. No commit takes a file that was begun under an earlier one.
func (l *Lake) enrol(ctx context.Context, n *node, oldestPin int64) error {
	row := n.row(uuid.NewString(), oldestPin, NameTime(newName()))
	err := l.Update(ctx, nodeCaller, func(tx *catalog.Tx) (err error) {
		if row.Slot == 0 {
			row.Slot, err = tx.TakeSlot()
		}
		tx.Join(&row, n.lease)
		return err
	})
	if err != nil {
		return err
	}
	n.oldest = row.OldestSnapshot
	if n.slot == 0 {
		n.slot = row.Slot
	}
	l.uploads.setNode(row.ID)
	return nil
}

func (n *node) row(id string, oldestSnapshot int64, writingSince time.Time) catalog.Node {
	row := catalog.Node{ID: id, Name: n.name, Slot: n.slot, OldestSnapshot: oldestSnapshot, WritingSince: writingSince, FlushedUpTo: time.Now()}
	if ask := n.flushes.Load(); ask != nil {
		row.FlushedUpTo, row.FlushInterval = (*ask)()
	}
	return row
}

// Heartbeat renews this node's row, or makes a new one if it was evicted. It runs by itself every second.
func (l *Lake) Heartbeat(ctx context.Context) error {
	n := l.node
	if n == nil {
		return nil
	}
	return postgres.Within(ctx, n.lease, func(ctx context.Context) error { return l.renew(ctx, n) })
}

func (l *Lake) renew(ctx context.Context, n *node) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	// A reader that is not counted yet will choose this snapshot or a later one.
	_, oldest, err := l.catalog.SnapshotRange(ctx)
	if err != nil {
		return err
	}
	_ = l.WithPinned(func(pinned []int64) error {
		oldest = slices.Min(append(pinned, oldest))
		return nil
	})
	id, since := l.uploads.oldest()
	n.oldest = max(n.oldest, oldest) // the row may change even if the reply is lost
	err = l.catalog.Renew(ctx, n.row(id, oldest, since), n.lease)
	if errors.Is(err, catalog.ErrEvicted) {
		return l.enrol(ctx, n, oldest)
	}
	return err
}

// readBackTo makes the row cover a snapshot that is already counted among the pins.
func (l *Lake) readBackTo(ctx context.Context, snapshot int64) error {
	n := l.node
	if n == nil {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if snapshot >= n.oldest {
		return nil
	}
	id, _ := l.uploads.oldest()
	err := l.Update(ctx, nodeCaller, func(tx *catalog.Tx) error {
		tx.ReadBackTo(id, snapshot)
		return nil
	})
	if err == nil {
		n.oldest = snapshot
	}
	return err
}

func (l *Lake) leave() {
	if l.node == nil {
		return
	}
	l.node.stop()
	<-l.node.stopped
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	id, _ := l.uploads.oldest()
	_ = l.catalog.Leave(ctx, id) // or else it expires
}

// FirstIngestID is added to this process's ingest ids, to set them apart from other writers'.
func (l *Lake) FirstIngestID() int64 {
	if l.node == nil {
		return 0
	}
	return l.node.slot << catalog.SlotShift
}

// ReportFlushes has the other nodes told how far this one's writer has flushed, and how often it does.
func (l *Lake) ReportFlushes(ask func() (upTo time.Time, interval time.Duration)) {
	if l.node != nil {
		l.node.flushes.Store(&ask)
	}
}

// RenewLog has a shared catalog keep the identities that a replay of a writer's log would need. See catalog.Catalog.RenewLog.
func (l *Lake) RenewLog(ctx context.Context, writer string, backlog time.Duration) error {
	return l.catalog.RenewLog(ctx, writer, backlog)
}

// CloseLog ends that.
func (l *Lake) CloseLog(ctx context.Context, writer string) error {
	return l.catalog.CloseLog(ctx, writer)
}

// FlushedUpTo lowers this process's own figure to that of the slowest other writer.
func (l *Lake) FlushedUpTo(ctx context.Context, own time.Time) (time.Time, error) {
	nodes, err := l.catalog.Nodes(ctx)
	for _, other := range nodes {
		if other.Slot != l.node.slot && other.FlushedUpTo.Before(own) {
			own = other.FlushedUpTo
		}
	}
	return own, err
}

// Lease returns the right to a job that one node does for all.
func (l *Lake) Lease(job string) *lease.Lease {
	name, length := l.Node()
	return l.catalog.Lease(job, name, length)
}

// Node is this process's name among others, and the length of its leases.
func (l *Lake) Node() (name string, lease time.Duration) {
	if l.node == nil {
		return "", DefaultLease
	}
	return l.node.name, l.node.lease
}
