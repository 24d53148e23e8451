package assistant

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/ai/llm"
	"github.com/tarnhq/tarn/internal/ai/tools"
	"github.com/tarnhq/tarn/internal/control/store"
)

// saveTimeout is for storing what a turn has, which it does even when it was cancelled.
const saveTimeout = 10 * time.Second

// TurnEvent has one of its fields.
type TurnEvent struct {
	Conversation *Conversation `json:"conversation,omitempty" doc:"First: all that there is so far"`
	Text         string        `json:"text,omitempty" doc:"More of the message that is being written"`
	Message      *ChatMessage  `json:"message,omitempty" doc:"A message as it is now stored. It replaces that text, or the message at its place"`
	End          bool          `json:"end,omitempty" doc:"Last. A stream without it was cut"`
	Problem      string        `json:"problem,omitempty" doc:"In place of end, if the answer could not be stored"`
}

// Turn is the work that follows one request. It ends with an answer, a proposed write, or a notice. It is run once.
//
// It holds no lock on its conversation. The conversation names its latest turn, and each message is added in a transaction
// that checks that name. So a newer request, on any node, ends an older turn at its next step.
type Turn struct {
	*Assistant
	db      *store.Store
	toolbox *tools.Toolbox

	id           string
	conversation ConversationSummary
	entries      []entry
	// subject, or else confirmed, is what runs before the model is asked.
	subject   []llm.Call
	confirmed *ToolCall
	// tokens counts what the steps so far have read and written.
	tokens int64
	send   func(TurnEvent)
}

func (t *Turn) last() *entry { return &t.entries[len(t.entries)-1] }

// Run sends events, one at a time, until the turn ends or ctx does. It fails only if it cannot store a message.
func (t *Turn) Run(ctx context.Context, send func(TurnEvent)) error {
	ctx, cancel := context.WithTimeout(ctx, t.Limits.Timeout)
	defer cancel()
	t.send = send
	send(TurnEvent{Conversation: &Conversation{t.conversation, messagesOf(t.entries)}})
	var err error
	if t.confirmed != nil {
		// The user has decided, so leaving the page does not stop it halfway.
		t.perform(context.WithoutCancel(ctx), t.confirmed)
		err = t.saveLast(ctx)
	} else if t.subject != nil {
		err = t.runCalls(ctx, entry{}, t.subject)
	}
	again := true
	for step := 1; again && err == nil; step++ {
		again, err = t.step(ctx, step == t.Limits.MaxSteps)
	}
	if errors.Is(err, errSuperseded) {
		send(TurnEvent{Problem: err.Error()})
		return nil
	}
	if err == nil {
		send(TurnEvent{End: true})
	}
	return err
}

// step asks the model once, and reports whether it should be asked again.
func (t *Turn) step(ctx context.Context, isLast bool) (again bool, err error) {
	var next entry
	request := t.request(ctx, isLast)
	inputTokens := estimateTokens(request)
	wanted := min(t.Limits.MaxOutputTokens, t.Limits.MaxTokens-t.tokens-inputTokens)
	if wanted <= 0 {
		next.Notice = fmt.Sprintf("Stopped at the limit of %d tokens for one question. Ask again to go on.", t.Limits.MaxTokens)
		return false, t.add(ctx, next)
	}
	today := allowanceOf(ctx, t.Limits.DailyTokens, time.Now())
	err = t.change(ctx, func(ctx context.Context, tx store.Tx) (err error) {
		request.MaxOutputTokens, err = today.reserve(ctx, tx, inputTokens, wanted)
		return err
	})
	if err != nil {
		return false, err
	}
	if request.MaxOutputTokens <= 0 {
		next.Notice = today.notice()
		return false, t.add(ctx, next)
	}
	var text strings.Builder
	reply, err := t.Model.Reply(ctx, request, func(more string) {
		text.WriteString(more)
		if more != "" {
			t.send(TurnEvent{Text: more})
		}
	})
	next.Text = text.String()
	used := reply.Tokens
	// A provider's refusal or outage costs nothing, but a request that the user stopped may.
	isFree := err != nil && ctx.Err() == nil && next.Text == ""
	if used == 0 && !isFree {
		used = inputTokens + estimateTokens(llm.Request{Messages: []llm.Message{{Text: next.Text, Calls: reply.Calls}}})
	}
	t.tokens += used
	next.Notice = t.noticeFor(ctx, next.Text, reply, err, isLast)
	if reply.Cut && request.MaxOutputTokens < wanted {
		next.Notice = today.notice()
	}
	err = t.change(ctx, func(ctx context.Context, tx store.Tx) error {
		return today.charge(ctx, tx, used-inputTokens-request.MaxOutputTokens)
	})
	if err != nil {
		return false, err
	}
	if next.Notice != "" || len(reply.Calls) == 0 {
		return false, t.add(ctx, next)
	}
	next.Thoughts = reply.Thoughts
	err = t.runCalls(ctx, next, reply.Calls)
	return t.proposal() == nil, err
}

// noticeFor says why a reply ends the turn before its time. The calls of such a reply do not run.
func (t *Turn) noticeFor(ctx context.Context, text string, reply llm.Reply, err error, isLast bool) string {
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Sprintf("Stopped at the limit of %s for one question. Ask again to go on.", t.Limits.Timeout)
	case err != nil && ctx.Err() != nil:
		return "Stopped."
	case err != nil:
		return "The answer failed: " + err.Error()
	case reply.Refused:
		return "The provider withheld the rest of this answer."
	case reply.Cut:
		return "The model reached its limit of tokens, so this answer is cut short."
	case isLast:
		return fmt.Sprintf("Stopped at the limit of %d steps for one question. Ask again to go on.", t.Limits.MaxSteps)
	case strings.TrimSpace(text) == "" && len(reply.Calls) == 0:
		return "The model gave no answer."
	}
	return ""
}

func (t *Turn) add(ctx context.Context, e entry) error {
	e.Place = len(t.entries)
	e.Time = time.Now().UTC()
	t.entries = append(t.entries, e)
	return t.store(ctx, func(ctx context.Context, tx store.Tx) error {
		if err := confirmClaim(ctx, tx, t.conversation.ID, t.id); err != nil {
			return err
		}
		return insert(ctx, tx, t.conversation.ID, e)
	})
}

// saveLast records the results of the last message's calls. They have happened, so it does that even if a later turn
// has taken the conversation over. A write that this turn proposed is then declined, since nobody can confirm it.
func (t *Turn) saveLast(ctx context.Context) error {
	return t.store(ctx, func(ctx context.Context, tx store.Tx) error {
		err := confirmClaim(ctx, tx, t.conversation.ID, t.id)
		superseded := errors.Is(err, errSuperseded)
		if err != nil && !superseded {
			return err
		}
		call := t.proposal()
		if superseded && call != nil {
			return t.decide(ctx, tx, Decision{Call: call.ID})
		}
		return update(ctx, tx, t.conversation.ID, *t.last())
	})
}

// store is change, after which the last message is sent as it now is.
func (t *Turn) store(ctx context.Context, write func(context.Context, store.Tx) error) error {
	err := t.change(ctx, write)
	if err == nil {
		t.send(TurnEvent{Message: &t.last().ChatMessage})
	}
	return err
}

// change runs a transaction, even if the turn was cancelled.
func (t *Turn) change(ctx context.Context, write func(context.Context, store.Tx) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	return t.db.Change(ctx, func(tx store.Tx) error { return write(ctx, tx) })
}
