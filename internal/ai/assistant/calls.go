package assistant

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/ai/llm"
	"github.com/tarnhq/tarn/internal/ai/tools"
	"github.com/tarnhq/tarn/internal/base/panics"
	"github.com/tarnhq/tarn/internal/base/printable"
)

const (
	// callsInAStep bounds the results that one step adds, and callsAtOnce leaves DuckDB to others too.
	callsInAStep = 8
	callsAtOnce  = 4
	// callsKept is where a model that repeats itself without end is no longer answered.
	callsKept = 32
	// maxArgumentBytes is room for a large dashboard.
	maxArgumentBytes = 64 << 10
)

// validName is what both providers take back as the id of a call, or the name of a tool.
var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)

// admit makes a call fit to store and to send back, whatever the model wrote.
func (t *Turn) admit(ctx context.Context, asked llm.Call, before []ToolCall) ToolCall {
	tool, _ := tools.Find(ctx, asked.Tool) // act tells the model of this error
	call := ToolCall{ID: asked.ID, Tool: asked.Tool, Title: cmp.Or(tool.Title, printable.Excerpt(asked.Tool, 40), "Unknown tool"), Arguments: asked.Arguments, State: Running}
	hasID := func(calls []ToolCall) bool {
		return slices.ContainsFunc(calls, func(c ToolCall) bool { return c.ID == asked.ID })
	}
	if !validName.MatchString(call.ID) || hasID(before) || slices.ContainsFunc(t.entries, func(e entry) bool { return hasID(e.Calls) }) {
		call.ID = rand.Text()[:9] // the strictest servers want just this form
	}
	if len(call.Arguments) > maxArgumentBytes {
		call.Arguments = printable.Excerpt(call.Arguments, 200)
		call.fail(fmt.Sprintf("the arguments are over %d KiB", maxArgumentBytes>>10))
	} else if len(before) >= callsInAStep {
		call.fail(fmt.Sprintf("at most %d calls run in one step; make this one again", callsInAStep))
	}
	return call
}

// act stores a message with its calls, and runs those that read. A write is only proposed.
func (t *Turn) act(ctx context.Context, e entry, calls []llm.Call) error {
	for _, asked := range calls[:min(len(calls), callsKept)] {
		e.Calls = append(e.Calls, t.admit(ctx, asked, e.Calls))
	}
	if err := t.add(ctx, e); err != nil {
		return err
	}
	var running errgroup.Group
	running.SetLimit(callsAtOnce)
	proposed := false
	for i := range t.last().Calls {
		call := &t.last().Calls[i]
		if call.State != Running {
			continue
		}
		tool, err := tools.Find(ctx, call.Tool)
		if err == nil {
			err = tool.Check([]byte(call.Arguments))
		}
		switch {
		case err != nil:
			call.fail(printable.Excerpt(err.Error(), 2000))
		case !tool.Writes():
			running.Go(func() error {
				if err := panics.Guard(func() error { t.perform(ctx, call); return nil })(); err != nil {
					call.fail(err.Error())
				}
				return nil
			})
		case proposed:
			call.fail("the user confirms one change at a time; make this call again after the other")
		default:
			call.State, proposed = Proposed, true
		}
	}
	_ = running.Wait() // a call's error is its result
	return t.saveLast(ctx)
}

func (c *ToolCall) fail(why string) { c.State, c.Result = Failed, why }

func (t *Turn) perform(ctx context.Context, call *ToolCall) {
	result := t.toolbox.Call(ctx, call.Tool, []byte(call.Arguments))
	call.State, call.Result, call.Link = Done, result.Text, result.Link
	if result.Failed {
		call.State = Failed
	}
}
