package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// Node is a process that has a shared catalog open, and what it needs the others to leave alone.
//
// Its row counts until another node evicts it, which one may do once it has expired. From then on its
// snapshots can go, and no commit takes a file that it began, so a sweep can delete those.
type Node struct {
	ID, Name string
	// Slot is in the high bits of its ingest ids.
	Slot int64
	// OldestSnapshot is the oldest that it may be reading.
	OldestSnapshot int64
	// WritingSince is before the time in the name of any file that it may yet commit, by its own clock.
	WritingSince time.Time
	// FlushedUpTo is before the arrival of any request that it has not committed.
	FlushedUpTo time.Time
	// FlushInterval is zero for a node that takes no telemetry.
	FlushInterval time.Duration
}

// ErrEvicted means that a file was begun by a node that has since been given up for dead.
var ErrEvicted = errs.TryAgain.Errorf("this node was silent for longer than its lease, so the files that it was writing may be gone")

// SlotShift leaves an ingest id room for the microseconds until the year 2112. Slot 0 is that of a catalog that is not shared.
const (
	SlotShift = 52
	lastSlot  = 1<<(63-SlotShift) - 1
)

// TakeSlot picks a slot that no node has. It takes them in rotation, so that each is reused as late as possible.
func (tx *Tx) TakeSlot() (slot int64, err error) {
	tx.get(`SELECT "value" FROM tarn_metadata WHERE "key" = $1 AND "value" <> ''`, []any{slotKey}, &slot)
	inUse := collectInTx(tx, func(slot *int64) []any { return []any{slot} }, "SELECT slot FROM tarn_node WHERE expires > clock_timestamp()")
	for range lastSlot {
		slot = slot%lastSlot + 1
		if !slices.Contains(inUse, slot) {
			tx.Set(slotKey, strconv.FormatInt(slot, 10))
			return slot, nil
		}
	}
	return 0, fmt.Errorf("a lake can have %d nodes", lastSlot)
}

const expiresIn = "clock_timestamp() + make_interval(secs => $2)"

// Join adds a node's row. Its reading starts at the newest snapshot, or an older one that it names.
func (tx *Tx) Join(n *Node, lease time.Duration) {
	tx.get("INSERT INTO tarn_node SELECT $1, $3, $4, "+expiresIn+", least($5, max(snapshot_id)), $6, $7, $8 FROM ducklake_snapshot RETURNING oldest_snapshot",
		[]any{n.ID, lease.Seconds(), n.Name, n.Slot, n.OldestSnapshot, micros(n.WritingSince), micros(n.FlushedUpTo), int64(n.FlushInterval)}, &n.OldestSnapshot)
}

// Renew updates a node's row, or fails with ErrEvicted if the row is gone. It needs no
// transaction of the catalog's, because the new row never protects more than the old one did.
func (c *Catalog) Renew(ctx context.Context, n Node, lease time.Duration) error {
	err := c.reader.QueryRowContext(ctx, "UPDATE tarn_node SET expires = "+expiresIn+", oldest_snapshot = $3, writing_since = $4, flushed_up_to = $5, flush_interval_ns = $6 WHERE node_id = $1 RETURNING 1",
		n.ID, lease.Seconds(), n.OldestSnapshot, micros(n.WritingSince), micros(n.FlushedUpTo), int64(n.FlushInterval)).Scan(new(int))
	if errors.Is(err, sql.ErrNoRows) {
		return ErrEvicted
	}
	return err
}

// ReadBackTo makes a node keep an older snapshot, if that still exists.
func (tx *Tx) ReadBackTo(nodeID string, snapshot int64) {
	tx.exec("UPDATE tarn_node SET oldest_snapshot = least(oldest_snapshot, $2) WHERE node_id = $1", nodeID, snapshot)
}

// Leave removes a node's row.
func (c *Catalog) Leave(ctx context.Context, nodeID string) error {
	_, err := c.reader.ExecContext(ctx, "DELETE FROM tarn_node WHERE node_id = $1", nodeID)
	return err
}

func nodeFields(n *Node) []any {
	return []any{&n.ID, &n.Name, &n.Slot, &n.OldestSnapshot, asMicros{&n.WritingSince}, asMicros{&n.FlushedUpTo}, &n.FlushInterval}
}

const selectNodes = "SELECT node_id, name, slot, oldest_snapshot, writing_since, flushed_up_to, flush_interval_ns FROM tarn_node"

// Nodes lists those whose leases run. A catalog that is not shared has none.
func (c *Catalog) Nodes(ctx context.Context) ([]Node, error) {
	if !c.shared {
		return nil, nil
	}
	return collect(ctx, c.reader, nodeFields, selectNodes+" WHERE expires > clock_timestamp() ORDER BY name")
}

// Evict removes the nodes whose leases have run out, and returns the rest.
func (tx *Tx) Evict() []Node {
	if !tx.shared {
		return nil
	}
	tx.exec("DELETE FROM tarn_node WHERE expires < clock_timestamp()")
	return collectInTx(tx, nodeFields, selectNodes)
}

// checkWriter fails the transaction if the node that began a file has been evicted, since a sweep may have deleted the file.
func (c *Change) checkWriter(f NewFile) {
	if !c.shared || f.Node == c.checkedNode && f.Node != "" {
		return
	}
	c.checkedNode = f.Node
	enrolled := c.get("SELECT 1 FROM tarn_node WHERE node_id = $1", []any{f.Node}, new(int))
	if !enrolled && c.err == nil {
		c.err = ErrEvicted
	}
}
