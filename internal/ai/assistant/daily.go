package assistant

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/store"
)

const day = 24 * time.Hour

// allowance is a caller's tokens for one UTC day, in all tenants and on all nodes.
//
// A step reserves all that it may use before the model is asked, and then settles for what it did use. So
// questions that are asked together cannot pass the cap, and a crash leaves the reservation charged.
type allowance struct {
	owner string
	day   time.Time
	// limit is 0 for none. Use is still counted then.
	limit int64
}

func allowanceOf(ctx context.Context, limit int64, now time.Time) allowance {
	return allowance{access.From(ctx).ID, now.UTC().Truncate(day), limit}
}

// room is how much a step may write after it has read its input, up to what it wants. It is not positive if the step may not run.
func (a allowance) room(ctx context.Context, tx store.Tx, input, wanted int64) (int64, error) {
	if a.limit == 0 {
		return wanted, nil
	}
	used, _, err := store.First(ctx, tx, store.Only[int64], "SELECT tokens FROM assistant_use WHERE owner = $1 AND day = $2", a.owner, store.At(a.day))
	return min(wanted, a.limit-used-input), err
}

// reserve charges the input and the room that it returns, if there is any.
func (a allowance) reserve(ctx context.Context, tx store.Tx, input, wanted int64) (int64, error) {
	output, err := a.room(ctx, tx, input, wanted)
	if err != nil || output <= 0 {
		return 0, err
	}
	// Yesterday stays, for a step that began before midnight.
	if _, err := tx.Do(ctx, "DELETE FROM assistant_use WHERE day < $1", store.At(a.day.Add(-day))); err != nil {
		return 0, err
	}
	return output, a.charge(ctx, tx, input+output)
}

// charge gives tokens back if their number is negative.
func (a allowance) charge(ctx context.Context, tx store.Tx, tokens int64) error {
	_, err := tx.Do(ctx, "INSERT INTO assistant_use VALUES ($1, $2, $3) ON CONFLICT (owner, day) DO UPDATE SET tokens = assistant_use.tokens + excluded.tokens",
		a.owner, store.At(a.day), tokens)
	return err
}

func (a allowance) notice() string {
	return fmt.Sprintf("You have reached the assistant's daily limit of %d tokens, which its setting daily_tokens sets. It resets at %s.",
		a.limit, a.day.Add(day).Format("15:04 UTC on 2 January"))
}

func (a allowance) refusal(now time.Time) error {
	wait := a.day.Add(day).Sub(now)
	minutes := int(wait/time.Minute) + 1
	message := fmt.Sprintf("%s That is in %d h %d min.", a.notice(), minutes/60, minutes%60)
	return &errs.Error{Kind: errs.Throttled, RetryAfter: wait, Cause: errors.New(message)}
}
