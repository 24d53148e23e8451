package assistant

import (
	"context"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/store"
)

const (
	// maxConversations is for each owner in each tenant. Those that were used longest ago go.
	maxConversations = 200
	// maxMessages bounds what a turn reads. A turn that begins under it may pass it.
	maxMessages = 300
)

// History is the conversations of the context's caller, in that caller's tenant. Nobody else reaches them.
type History struct{ DB *store.Store }

const selectOwn = "SELECT id, title, updated FROM conversation WHERE owner = $1 AND tenant = $2"

func summaryTargets(c *ConversationSummary) []any {
	return []any{&c.ID, &c.Title, store.Micros{Time: &c.Updated}}
}

// List puts the latest first.
func (h History) List(ctx context.Context) ([]ConversationSummary, error) {
	return store.Collect(ctx, h.DB, summaryTargets, selectOwn+" ORDER BY updated DESC, id", access.From(ctx).ID, access.TenantOf(ctx))
}

// Get returns a conversation with its messages.
func (h History) Get(ctx context.Context, id string) (Conversation, error) {
	summary, entries, err := read(ctx, h.DB, id)
	return Conversation{summary, messagesOf(entries)}, err
}

func messagesOf(entries []entry) []ChatMessage {
	messages := make([]ChatMessage, len(entries))
	for i, e := range entries {
		messages[i] = e.ChatMessage
	}
	return messages
}

// Delete also ends an answer that is being written, at its next step.
func (h History) Delete(ctx context.Context, id string) error {
	return h.DB.Change(ctx, func(tx store.Tx) error {
		deleted, err := tx.Do(ctx, "DELETE FROM conversation WHERE owner = $1 AND tenant = $2 AND id = $3", access.From(ctx).ID, access.TenantOf(ctx), id)
		if err != nil {
			return err
		}
		if deleted == 0 {
			return notFound(id)
		}
		return nil
	})
}

func notFound(id string) error {
	return errs.NotFound.Errorf("you have no conversation %q in this tenant", id)
}

func read(ctx context.Context, db store.Querier, id string) (ConversationSummary, []entry, error) {
	summary, found, err := store.First(ctx, db, summaryTargets, selectOwn+" AND id = $3", access.From(ctx).ID, access.TenantOf(ctx), id)
	if err != nil {
		return summary, nil, err
	}
	if !found {
		return summary, nil, notFound(id)
	}
	entries, err := store.Collect(ctx, db, func(e *entry) []any { return []any{store.JSON{Of: e}} },
		"SELECT message FROM conversation_message WHERE conversation_id = $1 ORDER BY place", id)
	return summary, entries, err
}

// create adds a conversation, and deletes those of its owner's that are past the limit.
func create(ctx context.Context, tx store.Tx, title string) (ConversationSummary, error) {
	c := ConversationSummary{ID: store.NewID(), Title: title, Updated: time.Now().UTC()}
	owner := access.From(ctx).ID
	tenant := access.TenantOf(ctx)
	// The two subqueries tie it to its user or its token, so that it is deleted with them.
	_, err := tx.Do(ctx, `INSERT INTO conversation VALUES ($1, $2, $3, (SELECT id FROM account WHERE id = $3), (SELECT id FROM token WHERE id = $3), $4, $5, '')`,
		c.ID, tenant, owner, c.Title, store.At(c.Updated))
	if err != nil {
		return c, err
	}
	_, err = tx.Do(ctx, `DELETE FROM conversation WHERE owner = $1 AND tenant = $2 AND id NOT IN (
		SELECT id FROM conversation WHERE owner = $1 AND tenant = $2 ORDER BY updated DESC LIMIT $3)`, owner, tenant, maxConversations)
	return c, err
}

// claim makes a turn the conversation's latest. It takes no lock, so a crash leaves none behind.
func claim(ctx context.Context, tx store.Tx, conversation, turn string) error {
	_, err := tx.Do(ctx, "UPDATE conversation SET turn = $1, updated = $2 WHERE id = $3", turn, store.At(time.Now()), conversation)
	return err
}

var errSuperseded = errs.Conflict.Errorf("this conversation was deleted, or has gone on elsewhere")

// confirmClaim fails with errSuperseded unless the turn is still the conversation's latest.
func confirmClaim(ctx context.Context, tx store.Tx, conversation, turn string) error {
	_, holds, err := store.First(ctx, tx, store.Only[int], "SELECT 1 FROM conversation WHERE id = $1 AND turn = $2", conversation, turn)
	if err != nil {
		return err
	}
	if !holds {
		return errSuperseded
	}
	return nil
}

func insert(ctx context.Context, tx store.Tx, conversation string, e entry) error {
	_, err := tx.Do(ctx, "INSERT INTO conversation_message VALUES ($1, $2, $3)", conversation, e.Place, store.JSON{Of: e})
	return err
}

func update(ctx context.Context, tx store.Tx, conversation string, e entry) error {
	_, err := tx.Do(ctx, "UPDATE conversation_message SET message = $1 WHERE conversation_id = $2 AND place = $3", store.JSON{Of: e}, conversation, e.Place)
	return err
}
