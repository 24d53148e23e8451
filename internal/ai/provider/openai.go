package provider

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/tarnhq/tarn/internal/ai/llm"
)

type openAIModel struct {
	completions openai.ChatCompletionService
	name        string
	// isOfficial says that the server is OpenAI's or Azure's, and so wants max_completion_tokens. Many others know only max_tokens.
	isOfficial bool
}

func newOpenAI(s Settings) *openAIModel {
	options := []option.RequestOption{option.WithEnvironmentProduction(), option.WithHTTPClient(httpClient), option.WithMaxRetries(retries)}
	if s.BaseURL != "" {
		options = append(options, option.WithBaseURL(s.BaseURL))
	}
	if s.Key != "" {
		options = append(options, option.WithAPIKey(s.Key))
	}
	base, err := url.Parse(s.BaseURL)
	isOfficial := s.BaseURL == "" || err == nil && (strings.HasSuffix(base.Hostname(), ".openai.com") || strings.HasSuffix(base.Hostname(), ".azure.com"))
	return &openAIModel{openai.NewChatCompletionService(options...), s.Model, isOfficial}
}

func (m *openAIModel) params(request llm.Request) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{
		Model: m.name, Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(request.System)},
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	}
	if m.isOfficial {
		params.MaxCompletionTokens = openai.Int(request.MaxOutputTokens)
	} else {
		params.MaxTokens = openai.Int(request.MaxOutputTokens)
	}
	for _, tool := range request.Tools {
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: tool.Name, Description: openai.String(tool.Description), Parameters: tool.Schema,
		}))
	}
	if request.MustAnswer {
		params.ToolChoice.OfAuto = openai.String("none")
	}
	for _, message := range request.Messages {
		params.Messages = append(params.Messages, openAIMessages(message)...)
	}
	return params
}

func openAIMessages(message llm.Message) []openai.ChatCompletionMessageParamUnion {
	if message.FromUser {
		return []openai.ChatCompletionMessageParamUnion{openai.UserMessage(message.Text)}
	}
	assistant := &openai.ChatCompletionAssistantMessageParam{}
	if message.Text != "" {
		assistant.Content.OfString = openai.String(message.Text)
	}
	messages := []openai.ChatCompletionMessageParamUnion{{OfAssistant: assistant}}
	for _, call := range message.Calls {
		assistant.ToolCalls = append(assistant.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{
			ID: call.ID, Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Tool, Arguments: call.Arguments},
		}})
		result := call.Result
		if call.Failed { // the format has no flag for it
			result = "Error: " + result
		}
		messages = append(messages, openai.ToolMessage(result, call.ID))
	}
	return messages
}

func (m *openAIModel) Reply(ctx context.Context, request llm.Request, onText func(string)) (reply llm.Reply, err error) {
	stream := m.completions.NewStreaming(ctx, m.params(request))
	defer stream.Close()
	var finish string
	callByIndex := map[int64]int{}
	for stream.Next() {
		chunk := stream.Current()
		reply.Tokens = max(reply.Tokens, chunk.Usage.PromptTokens+chunk.Usage.CompletionTokens)
		for _, choice := range chunk.Choices {
			finish = cmp.Or(choice.FinishReason, finish)
			onText(choice.Delta.Content + choice.Delta.Refusal)
			for _, part := range choice.Delta.ToolCalls {
				// Some servers give every call the index 0, and only a new id tells them apart.
				at, begun := callByIndex[part.Index]
				isNew := !begun || part.ID != "" && part.Function.Name != "" && part.ID != reply.Calls[at].ID
				if isNew {
					callByIndex[part.Index] = len(reply.Calls)
					reply.Calls = append(reply.Calls, llm.Call{ID: part.ID})
				}
				call := &reply.Calls[callByIndex[part.Index]]
				call.Tool = cmp.Or(call.Tool, part.Function.Name)
				call.Arguments += part.Function.Arguments
			}
		}
	}
	reply.Cut = finish == "length"
	reply.Refused = finish == "content_filter"
	if rejected, found := errors.AsType[*openai.Error](stream.Err()); found {
		body, _ := io.ReadAll(rejected.Response.Body) // the SDK has read it, and left a copy
		return reply, &rejection{rejected.StatusCode, string(body)}
	}
	if failed, found := errors.AsType[*ssestream.StreamError](stream.Err()); found {
		return reply, &rejection{body: string(failed.Event.Data)}
	}
	if finish == "" {
		return reply, cmp.Or(stream.Err(), errUnfinished)
	}
	return reply, stream.Err()
}
