package catalog

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// ReadTimeout bounds the small reads that are made for callers who cannot cancel them, such as a flush.
const ReadTimeout = 30 * time.Second

// MaintenanceKey holds the settings that the lake was last maintained with.
const MaintenanceKey = "maintenance"

const (
	lakeIDKey = "lake_id"
	slotKey   = "slot"
)

// NewEpoch tells all that was derived from the lake that snapshot ids no longer mean what they did.
func (tx *Tx) NewEpoch() { tx.Set("epoch", uuid.NewString()) }

// Epoch changes when the lake is restored or its catalog is rebuilt.
func (c *Catalog) Epoch(ctx context.Context) (string, error) { return c.Metadata(ctx, "epoch") }

// Metadata reads a key of Tarn's own metadata. An absent one is empty.
func (c *Catalog) Metadata(ctx context.Context, key string) (value string, err error) {
	err = c.reader.QueryRowContext(ctx, `SELECT coalesce((SELECT "value" FROM tarn_metadata WHERE "key" = $1), '')`, key).Scan(&value)
	return value, err
}

// Set writes a key of Tarn's own metadata.
func (tx *Tx) Set(key, value string) {
	tx.exec(`INSERT INTO tarn_metadata VALUES ($1, $2) ON CONFLICT ("key") DO UPDATE SET "value" = $2`, key, value)
}

// LakeID stays the same through backups and restores.
func (c *Catalog) LakeID(ctx context.Context) (string, error) { return c.Metadata(ctx, lakeIDKey) }

// Inheritance is the metadata that a rebuilt catalog takes over.
func (c *Catalog) Inheritance(ctx context.Context) (map[string]string, error) {
	inherited := map[string]string{}
	for _, key := range []string{lakeIDKey, MaintenanceKey, quarantinedKey, slotKey} {
		var err error
		if inherited[key], err = c.Metadata(ctx, key); err != nil {
			return nil, err
		}
	}
	return inherited, nil
}

// SetSwept records when a cycle looked for orphans.
func (tx *Tx) SetSwept(at time.Time) { tx.Set("swept", at.UTC().Format(time.RFC3339Nano)) }

// LastSwept is when that was, or when the catalog was made.
func (c *Catalog) LastSwept(ctx context.Context) (time.Time, error) {
	text, err := c.Metadata(ctx, "swept")
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339Nano, text)
}

// CommitID names the commit that made a snapshot. It is empty once the catalog has forgotten.
func (c *Catalog) CommitID(ctx context.Context, snapshot int64) (id string, err error) {
	err = c.reader.QueryRowContext(ctx, "SELECT coalesce(max(commit_id), '') FROM tarn_commit WHERE snapshot_id = $1", snapshot).Scan(&id)
	return id, err
}
