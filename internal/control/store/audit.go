package store

import (
	"cmp"
	"context"
	"time"

	"github.com/tarnhq/tarn/internal/control/access"
)

// auditKept bounds the log.
const auditKept = 400 * 24 * time.Hour

// AuditEntry is one change.
type AuditEntry struct {
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	Actor  string    `json:"actor"`
	Tenant string    `json:"tenant" doc:"* for what concerns the whole server"`
	Action string    `json:"action" doc:"As in token.create"`
	Target string    `json:"target"`
}

// Audit records that the context's caller made a change, as part of that change. The target holds no secret.
func (tx Tx) Audit(ctx context.Context, tenant, action, target string) error {
	_, err := tx.Do(ctx, "INSERT INTO audit VALUES ($1, $2, $3, $4, $5, $6)", NewID(), At(time.Now()), cmp.Or(access.From(ctx).Name, "tarn"), tenant, action, target)
	return err
}

// AuditLog lists a tenant's entries, or everyone's for access.AllTenants, newest first, from before an id if one is given.
func (s *Store) AuditLog(ctx context.Context, tenant, before string, limit int) ([]AuditEntry, error) {
	return Collect(ctx, s, func(e *AuditEntry) []any {
		return []any{&e.ID, Micros{&e.Time}, &e.Actor, &e.Tenant, &e.Action, &e.Target}
	},
		"SELECT id, happened, actor, tenant, action, target FROM audit WHERE $1 IN ('*', tenant) AND ($2 = '' OR id < $2) ORDER BY id DESC LIMIT $3", tenant, before, limit)
}

// TrimAudit forgets old entries.
func (tx Tx) TrimAudit(ctx context.Context) error {
	_, err := tx.Do(ctx, "DELETE FROM audit WHERE happened < $1", At(time.Now().Add(-auditKept)))
	return err
}
