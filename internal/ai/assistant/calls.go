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
	// maxCallsPerStep bounds the results that one step adds. maxConcurrentCalls leaves some of DuckDB's readers for other users.
	maxCallsPerStep    = 8
	maxConcurrentCalls = 4
	// maxStoredCalls is how many calls of one reply are stored and answered. A model can repeat itself without end.
	maxStoredCalls = 32
	// maxArgumentBytes is room for a large dashboard.
	maxArgumentBytes = 64 << 10
)

// validName is what both providers take back as the id of a call, or the name of a tool.
var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)

// sanitizeCall makes a call fit to store and to send back, whatever the model wrote.
func (t *Turn) sanitizeCall(ctx context.Context, asked llm.Call, before []ToolCall) ToolCall {
	tool, _ := tools.Find(ctx, asked.Tool) // runCalls tells the model of this error
	call := ToolCall{ID: asked.ID, Tool: asked.Tool, Title: cmp.Or(tool.Title, printable.Excerpt(asked.Tool, 40), "Unknown tool"), Arguments: asked.Arguments, State: Running}
	hasID := func(calls []ToolCall) bool {
		return slices.ContainsFunc(calls, func(c ToolCall) bool { return c.ID == asked.ID })
	}
	isRepeated := hasID(before) || slices.ContainsFunc(t.entries, func(e entry) bool { return hasID(e.Calls) })
	if isRepeated || !validName.MatchString(call.ID) {
		call.ID = rand.Text()[:9] // the strictest servers want just this form
	}
	if len(call.Arguments) > maxArgumentBytes {
		call.Arguments = printable.Excerpt(call.Arguments, 200)
		call.fail(fmt.Sprintf("the arguments are over %d KiB", maxArgumentBytes>>10))
	} else if len(before) >= maxCallsPerStep {
		call.fail(fmt.Sprintf("at most %d calls run in one step; make this one again", maxCallsPerStep))
	}
	return call
}

// runCalls stores a message with its calls, and runs those that read. A write is only proposed.
func (t *Turn) runCalls(ctx context.Context, e entry, calls []llm.Call) error {
	for _, asked := range calls[:min(len(calls), maxStoredCalls)] {
		e.Calls = append(e.Calls, t.sanitizeCall(ctx, asked, e.Calls))
	}
	if err := t.add(ctx, e); err != nil {
		return err
	}
	var running errgroup.Group
	running.SetLimit(maxConcurrentCalls)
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
				guarded := panics.Guard(func() error {
					t.perform(ctx, call)
					return nil
				})
				if err := guarded(); err != nil {
					call.fail(err.Error())
				}
				return nil
			})
		case proposed:
			call.fail("the user confirms one change at a time; make this call again after the other")
		default:
			call.State = Proposed
			proposed = true
		}
	}
	_ = running.Wait() // a call's error is its result
	return t.saveLast(ctx)
}

func (c *ToolCall) fail(why string) {
	c.State = Failed
	c.Result = why
}

func (t *Turn) perform(ctx context.Context, call *ToolCall) {
	result := t.toolbox.Call(ctx, call.Tool, []byte(call.Arguments))
	call.State = Done
	call.Result = result.Text
	call.Link = result.Link
	if result.Failed {
		call.State = Failed
	}
}
