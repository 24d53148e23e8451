package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/tarnhq/tarn/internal/ai/llm"
)

type anthropicModel struct {
	messages anthropic.MessageService
	name     string
}

func newAnthropic(s Settings) *anthropicModel {
	options := []option.RequestOption{option.WithEnvironmentProduction(), option.WithHTTPClient(httpClient), option.WithMaxRetries(retries), option.WithoutOpenTelemetry()}
	if s.BaseURL != "" {
		options = append(options, option.WithBaseURL(s.BaseURL))
	}
	if s.Key != "" {
		options = append(options, option.WithAPIKey(s.Key))
	}
	return &anthropicModel{anthropic.NewMessageService(options...), s.Model}
}

func (m *anthropicModel) params(request llm.Request) anthropic.MessageNewParams {
	params := anthropic.MessageNewParams{
		Model: m.name, MaxTokens: request.MaxOutputTokens, System: []anthropic.TextBlockParam{{Text: request.System}},
		// Each step repeats the one before it, which the provider then reads from its cache.
		CacheControl: anthropic.NewCacheControlEphemeralParam(),
	}
	for _, tool := range request.Tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description), InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.Schema),
		}})
	}
	if request.MustAnswer {
		params.ToolChoice.OfNone = new(anthropic.NewToolChoiceNoneParam())
	}
	for _, message := range request.Messages {
		params.Messages = append(params.Messages, anthropicMessages(message)...)
	}
	return params
}

func anthropicMessages(message llm.Message) []anthropic.MessageParam {
	if message.FromUser {
		return []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(message.Text))}
	}
	var blocks, results []anthropic.ContentBlockParamUnion
	for _, thought := range message.Thoughts {
		if thought.Redacted != "" {
			blocks = append(blocks, anthropic.NewRedactedThinkingBlock(thought.Redacted))
		} else {
			blocks = append(blocks, anthropic.NewThinkingBlock(thought.Signature, thought.Text))
		}
	}
	if message.Text != "" {
		blocks = append(blocks, anthropic.NewTextBlock(message.Text))
	}
	for _, call := range message.Calls {
		blocks = append(blocks, anthropic.NewToolUseBlock(call.ID, json.RawMessage(call.Arguments), call.Tool))
		results = append(results, anthropic.NewToolResultBlock(call.ID, call.Result, call.Failed))
	}
	if len(results) == 0 {
		return []anthropic.MessageParam{anthropic.NewAssistantMessage(blocks...)}
	}
	return []anthropic.MessageParam{anthropic.NewAssistantMessage(blocks...), anthropic.NewUserMessage(results...)}
}

// Reply gathers the calls itself, since the SDK's accumulator does not keep arguments that are not JSON.
func (m *anthropicModel) Reply(ctx context.Context, request llm.Request, onText func(string)) (reply llm.Reply, err error) {
	stream := m.messages.NewStreaming(ctx, m.params(request))
	defer stream.Close()
	var stop anthropic.StopReason
	var read, written int64
	var blocks anthropicBlocks
	for stream.Next() {
		switch event := stream.Current(); event.Type {
		case "message_start":
			usage := event.Message.Usage
			read = usage.InputTokens + usage.CacheReadInputTokens + usage.CacheCreationInputTokens
		case "message_delta":
			stop = cmp.Or(event.Delta.StopReason, stop)
			written = event.Usage.OutputTokens
			read = max(read, event.Usage.InputTokens+event.Usage.CacheReadInputTokens+event.Usage.CacheCreationInputTokens)
		case "content_block_start":
			blocks.start(event.Index, event.ContentBlock)
			onText(event.ContentBlock.Text)
		case "content_block_delta":
			blocks.extend(event.Index, event.Delta)
			onText(event.Delta.Text)
		}
	}
	reply = blocks.reply()
	reply.Tokens = read + written
	reply.Refused = stop == anthropic.StopReasonRefusal
	reply.Cut = stop == anthropic.StopReasonMaxTokens || stop == anthropic.StopReasonModelContextWindowExceeded
	if rejected, found := errors.AsType[*anthropic.Error](stream.Err()); found {
		return reply, &rejection{rejected.StatusCode, rejected.RawJSON()}
	}
	if stop == "" {
		return reply, cmp.Or(stream.Err(), errUnfinished)
	}
	return reply, stream.Err()
}

type anthropicBlock struct {
	index   int64
	kind    string
	call    llm.Call
	thought llm.Thought
	// input is the arguments of a server that sends them whole, at the start.
	input string
}

type anthropicBlocks []*anthropicBlock

func (all *anthropicBlocks) start(index int64, b anthropic.ContentBlockStartEventContentBlockUnion) {
	*all = append(*all, &anthropicBlock{
		index:   index,
		kind:    b.Type,
		call:    llm.Call{ID: b.ID, Tool: b.Name},
		thought: llm.Thought{Text: b.Thinking, Signature: b.Signature, Redacted: b.Data},
		input:   b.JSON.Input.Raw(),
	})
}

func (all *anthropicBlocks) extend(index int64, delta anthropic.MessageStreamEventUnionDelta) {
	for _, b := range *all {
		if b.index == index {
			b.call.Arguments += delta.PartialJSON
			b.thought.Text += delta.Thinking
			b.thought.Signature += delta.Signature
		}
	}
}

func (all *anthropicBlocks) reply() (reply llm.Reply) {
	for _, b := range *all {
		switch b.kind {
		case "tool_use":
			b.call.Arguments = cmp.Or(b.call.Arguments, b.input)
			reply.Calls = append(reply.Calls, b.call)
		case "thinking", "redacted_thinking":
			reply.Thoughts = append(reply.Thoughts, b.thought)
		}
	}
	return reply
}
