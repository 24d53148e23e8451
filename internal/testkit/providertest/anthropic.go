package providertest

import (
	"errors"
	"strings"

	"github.com/tidwall/gjson"
)

// anthropic is the Messages API.
type anthropic struct{}

func (anthropic) path() string { return "/v1/messages" }

func (anthropic) problem(message string) object {
	return object{"type": "error", "error": object{"type": "api_error", "message": message}}
}

func (anthropic) read(body gjson.Result, into *Request) (err error) {
	if into.Header.Get("Anthropic-Version") == "" || body.Get("max_tokens").Int() < 1 || body.Get("messages.0.role").Str != "user" || body.Get("messages|@reverse|0.role").Str != "user" {
		return errors.New("it needs a version, max_tokens, and the user's message first and last")
	}
	into.MustAnswer = body.Get("tool_choice.type").Str == "none"
	for _, name := range body.Get(`tools.#(input_schema.type=="object")#.name`).Array() {
		into.Tools = append(into.Tools, name.Str)
	}
	calls := unanswered{used: map[string]bool{}}
	for _, message := range body.Get("messages").Array() {
		if len(message.Get("content").Array()) == 0 {
			return errors.New("a message is empty")
		}
		for _, block := range message.Get("content").Array() {
			switch block.Get("type").Str {
			case "text":
				into.Said = append(into.Said, block.Get("text").Str)
				if strings.TrimSpace(block.Get("text").Str) == "" {
					return errors.New("a text block is blank")
				}
			case "tool_use":
				err = errors.Join(err, calls.call(block.Get("id").Str, block.Get("input")))
			case "tool_result":
				err = errors.Join(err, calls.result(block.Get("tool_use_id").Str, block.Get("content.0.text").Str, into))
			}
		}
		if message.Get("role").Str == "user" {
			err = errors.Join(err, calls.none())
		}
	}
	return err
}

func (s *stream) start(block object) {
	s.send(object{"type": "content_block_start", "index": s.block, "content_block": block})
}

func (s *stream) delta(delta object) {
	s.send(object{"type": "content_block_delta", "index": s.block, "delta": delta})
}

func (s *stream) stop() {
	s.send(object{"type": "content_block_stop", "index": s.block})
	s.block++
}

func (anthropic) begin(s *stream, r Reply) {
	s.send(object{"type": "message_start", "message": object{
		"id": "msg_1", "type": "message", "role": "assistant", "model": "test", "content": []any{}, "usage": object{"input_tokens": 1, "cache_read_input_tokens": r.Tokens - 1, "output_tokens": 1},
	}})
	s.send(object{"type": "ping"})
	if r.Thought != "" {
		s.start(object{"type": "thinking", "thinking": "", "signature": ""})
		s.delta(object{"type": "thinking_delta", "thinking": r.Thought})
		s.delta(object{"type": "signature_delta", "signature": "signed"})
		s.stop()
	}
	s.start(object{"type": "text", "text": ""})
}

func (anthropic) text(s *stream, text string) { s.delta(object{"type": "text_delta", "text": text}) }

func (anthropic) calls(s *stream, calls []Call) {
	s.stop()
	for _, call := range calls {
		s.start(object{"type": "tool_use", "id": call.ID, "name": call.Tool, "input": object{}})
		for _, half := range halves(call.Arguments) {
			s.delta(object{"type": "input_json_delta", "partial_json": half})
		}
		s.stop()
	}
}

func (anthropic) end(s *stream, r Reply) {
	s.send(object{"type": "message_delta", "delta": object{"stop_reason": r.reason("end_turn", "tool_use", "max_tokens")}, "usage": object{"output_tokens": 10}})
	s.send(object{"type": "message_stop"})
}
