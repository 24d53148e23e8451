package providertest

import (
	"errors"
	"io"

	"github.com/tidwall/gjson"
)

// openAI is the Chat Completions API.
type openAI struct{}

func (openAI) path() string { return "/v1/chat/completions" }

func (openAI) problem(message string) object {
	return object{"error": object{"type": "server_error", "message": message, "param": nil, "code": nil}}
}

func (openAI) read(body gjson.Result, into *Request) (err error) {
	if body.Get("messages.0.role").Str != "system" || !body.Get("stream_options.include_usage").Bool() || body.Get("max_tokens").Int() < 1 {
		return errors.New("it needs the system's message first, include_usage and max_tokens")
	}
	into.MustAnswer = body.Get("tool_choice").Str == "none"
	for _, name := range body.Get(`tools.#(function.parameters.type=="object")#.function.name`).Array() {
		into.Tools = append(into.Tools, name.Str)
	}
	calls := unanswered{used: map[string]bool{}}
	for _, message := range body.Get("messages").Array()[1:] {
		text, made := message.Get("content").Str, message.Get("tool_calls").Array()
		if message.Get("role").Str == "tool" {
			err = errors.Join(err, calls.result(message.Get("tool_call_id").Str, text, into))
			continue
		}
		err = errors.Join(err, calls.none())
		if text != "" {
			into.Said = append(into.Said, text)
		} else if len(made) == 0 {
			return errors.New("a message is empty")
		}
		for _, call := range made {
			err = errors.Join(err, calls.call(call.Get("id").Str, gjson.Parse(call.Get("function.arguments").Str)))
		}
	}
	return errors.Join(err, calls.none())
}

func (s *stream) chunk(usage object, choices ...object) {
	s.send(object{"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "test", "choices": append([]object{}, choices...), "usage": usage})
}

func (s *stream) choice(delta object) {
	s.chunk(nil, object{"index": 0, "delta": delta, "finish_reason": nil})
}

func (openAI) begin(s *stream, _ Reply)    { s.choice(object{"role": "assistant", "content": nil}) }
func (openAI) text(s *stream, text string) { s.choice(object{"content": text}) }

// calls interleaves the pieces of their arguments.
func (openAI) calls(s *stream, calls []Call) {
	for i, call := range calls {
		s.choice(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Tool, "arguments": ""}}}})
	}
	for half := range 2 {
		for i, call := range calls {
			s.choice(object{"tool_calls": []object{{"index": i, "function": object{"arguments": halves(call.Arguments)[half]}}}})
		}
	}
}

func (openAI) end(s *stream, r Reply) {
	s.chunk(nil, object{"index": 0, "delta": object{}, "finish_reason": r.reason("stop", "tool_calls", "length")})
	s.chunk(object{"prompt_tokens": r.Tokens, "completion_tokens": 10, "total_tokens": r.Tokens + 10})
	_, _ = io.WriteString(s.w, "data: [DONE]\n\n")
}
