package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/ai/assistant"
	"github.com/tarnhq/tarn/internal/db/sqlite"
	"github.com/tarnhq/tarn/internal/testkit/providertest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

type (
	modelReply = providertest.Reply
	modelCall  = providertest.Call
)

const (
	providerKey       = "sk-otter-0123456789"
	conversationsPath = "/api/v1/assistant/conversations"
)

func says(text string) modelReply { return modelReply{Text: []string{text}} }

func calls(tool, arguments string) modelReply {
	return modelReply{Calls: []modelCall{{ID: "call_1", Tool: tool, Arguments: arguments}}}
}

// chatter is a user of the assistant, whose model is a script.
type chatter struct {
	*tarntest.Caller
	t     *testing.T
	s     *tarntest.Server
	model *providertest.Server
}

// startAssistant also fills the environment with what the SDKs would take from it, were they allowed to.
func startAssistant(t *testing.T, provider string, settings []string, args ...string) chatter {
	model, decoy := providertest.Start(t, provider), providertest.Start(t, provider)
	for _, setting := range append(settings, "provider="+provider, "model=test", "base_url="+model.BaseURL) {
		args = append(slices.Clip(args), "--set", "extensions.query.assistant."+setting)
	}
	s := tarntest.New(t, args...)
	s.Env = append(decoyVariables(decoy), "CHOSEN_KEY="+providerKey)
	s.Start()
	t.Cleanup(func() { require.NotContains(t, s.Log(), providerKey) })
	return chatter{s.Nobody(), t, s, model}
}

func decoyVariables(decoy *providertest.Server) (env []string) {
	for _, maker := range []string{"ANTHROPIC", "OPENAI"} {
		env = append(env, maker+"_BASE_URL="+decoy.BaseURL, maker+"_API_KEY=decoy", maker+"_AUTH_TOKEN=decoy", maker+"_ORG_ID=decoy", maker+"_CUSTOM_HEADERS=X-Extra: decoy")
	}
	return env
}

func (c chatter) as(caller *tarntest.Caller) chatter {
	c.Caller = caller
	return c
}

// answer is a turn's stream, as far as it has been read.
type answer struct {
	assistant.Conversation
	texts []string

	t     *testing.T
	body  io.Closer
	lines *bufio.Reader
}

func turnCall(request assistant.TurnRequest) string {
	body, _ := json.Marshal(request) // it has only strings
	return "POST /api/v1/assistant/turns " + string(body)
}

func (c chatter) begin(request assistant.TurnRequest, script ...modelReply) *answer {
	c.t.Helper()
	c.model.Script(script...)
	reply := c.Open(turnCall(request))
	c.t.Cleanup(func() { _ = reply.Body.Close() })
	require.Equal(c.t, http.StatusOK, reply.StatusCode)
	return &answer{t: c.t, body: reply.Body, lines: bufio.NewReader(reply.Body)}
}

// until reads events until one of them makes a condition hold, and returns that one.
func (a *answer) until(holds func(assistant.TurnEvent) bool) assistant.TurnEvent {
	a.t.Helper()
	for {
		line, err := a.lines.ReadString('\n')
		require.NoError(a.t, err)
		require.NotContains(a.t, line, providerKey)
		data, isEvent := strings.CutPrefix(line, "data: ")
		if !isEvent {
			continue
		}
		var event assistant.TurnEvent
		require.NoError(a.t, json.Unmarshal([]byte(data), &event))
		switch {
		case event.Conversation != nil:
			a.Conversation = *event.Conversation
		case event.Message != nil:
			a.Messages = append(a.Messages[:event.Message.Place], *event.Message)
		case event.Text != "":
			a.texts = append(a.texts, event.Text)
		}
		if holds(event) {
			return event
		}
	}
}

func hasText(e assistant.TurnEvent) bool { return e.Text != "" }
func isEnd(e assistant.TurnEvent) bool   { return e.End || e.Problem != "" }

func (a *answer) last() assistant.ChatMessage { return a.Messages[len(a.Messages)-1] }

// turn runs to its end, which must use up the script, and must leave stored what it streamed.
func (c chatter) turn(request assistant.TurnRequest, script ...modelReply) *answer {
	c.t.Helper()
	a := c.begin(request, script...)
	require.Empty(c.t, a.until(isEnd).Problem)
	require.Len(c.t, c.model.Requests(), len(script), a.last().Notice)
	require.Equal(c.t, a.Messages, c.stored(a.ID))
	return a
}

func (c chatter) ask(conversation string, script ...modelReply) *answer {
	c.t.Helper()
	return c.turn(assistant.TurnRequest{Conversation: conversation, Question: "What is wrong?"}, script...)
}

func (c chatter) stored(id string) []assistant.ChatMessage {
	c.t.Helper()
	var conversation assistant.Conversation
	require.NoError(c.t, json.Unmarshal([]byte(c.Expect("GET "+conversationsPath+"/"+id, http.StatusOK, id).Body), &conversation))
	return conversation.Messages
}

func (c chatter) awaitLeaving() {
	select {
	case <-c.model.Requests()[0].Left:
	case <-time.After(tarntest.WaitTimeout):
		c.t.Fatal("the request to the provider was not cancelled")
	}
}

func TestAssistantWithEachProvider(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"anthropic", "openai"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			c := startAssistant(t, provider, []string{"api_key=${env:CHOSEN_KEY}", "max_steps=4", "max_tokens=100000"})
			c.s.Send(marked("otter", 3, time.Now().Add(-time.Minute))...)
			c.s.Maintain("flush")
			for name, check := range map[string]func(*testing.T, chatter){
				"streaming": checkStreaming, "parallel calls": checkParallelCalls, "malformed calls": checkMalformedCalls, "error statuses": checkErrorStatuses,
				"cut connections": checkCutConnections, "cancellation": checkCancellation, "limits": checkLimits, "subject": checkSubject, "overtaking": checkOvertaking,
			} {
				t.Run(name, func(t *testing.T) { check(t, chatter{c.Caller, t, c.s, c.model}) })
			}
			checkRestart(t, c)
		})
	}
}

func checkStreaming(t *testing.T, c chatter) {
	gate := make(chan struct{})
	a := c.begin(assistant.TurnRequest{Question: "  What\nis\x00 wrong?"}, modelReply{Text: []string{"All ", "is ", "well."}, Gate: gate})
	require.Equal(t, "All ", a.until(hasText).Text, "it comes while the provider still holds back the rest")
	close(gate)
	a.until(isEnd)
	require.Equal(t, []string{"All ", "is ", "well."}, a.texts)
	require.Equal(t, `What is\x00 wrong?`, a.Title)
	require.Equal(t, assistant.ChatMessage{Place: 1, Time: a.last().Time, Text: "All is well."}, a.last())

	sent := c.model.Requests()[0]
	require.Contains(t, sent.Tools, "compare")
	require.Equal(t, "Bearer "+providerKey, sent.Header.Get("Authorization"))
	require.NotContains(t, fmt.Sprint(sent.Header), "decoy")
	require.NotContains(t, c.Expect("GET /api/v1/assistant", http.StatusOK, `"enabled":true`).Body, providerKey)
}

func checkParallelCalls(t *testing.T, c chatter) {
	a := c.ask("", modelReply{Thought: "Two queries.", Text: []string{"Looking."}, Calls: []modelCall{
		{ID: "a", Tool: "query_sql", Arguments: `{"sql": "SELECT count(*) * 111 FROM logs"}`}, {ID: "b", Tool: "search_traces", Arguments: `{"filter": "service=web"}`}, {ID: "c", Tool: "get_schema"},
	}}, says("Found it."))
	second := c.model.Requests()[1]
	require.Contains(t, second.Results["a"], "[[333]]")
	require.Contains(t, second.Results["b"], `"root_name":"otter"`)
	require.Contains(t, second.Results["c"], "duration_ns")
	require.NotContains(t, second.Body, c.s.API)
	if second.Header.Get("Anthropic-Version") != "" {
		require.Contains(t, second.Body, `{"signature":"signed","thinking":"Two queries.","type":"thinking"}`)
	}
	require.Regexp(t, `^/traces\?filter=service%3Dweb&from=`, a.Messages[1].Calls[1].Link)
	require.Equal(t, "Found it.", a.last().Text)
}

// The provider's server fails the test if a request repeats what is malformed.
func checkMalformedCalls(t *testing.T, c chatter) {
	made := []modelCall{
		{ID: "a", Tool: "search_logs", Arguments: `{"filter": "unfinished`}, {ID: "a", Tool: "search_logs", Arguments: `[1]`}, {Tool: "no such tool!", Arguments: `{}`},
		{ID: "d", Tool: "search_logs", Arguments: `{"limit": "ten"}`}, {ID: "e", Tool: "create_dashboard", Arguments: `{"panels": []}`},
		{ID: "f", Tool: "query_sql", Arguments: `{"sql": "` + strings.Repeat("x", 70_000) + `"}`},
	}
	made = append(made, slices.Repeat([]modelCall{{ID: "g", Tool: "get_schema", Arguments: `{}`}}, 3)...)
	a := c.ask("", modelReply{Text: []string{"\n"}, Calls: made}, calls("search_logs", `{"limit": 1}`), says("Mended."))
	results := c.model.Requests()[1].Results
	for i, want := range []string{"one JSON object", "one JSON object", "use one of service_overview", "expected integer", "title", "over 64 KiB", "spans", "spans", "at most 8 calls"} {
		require.Contains(t, results[a.Messages[1].Calls[i].ID], want)
		require.Equal(t, want == "spans", a.Messages[1].Calls[i].State == assistant.Done, want)
	}
	require.Equal(t, "Mended.", a.last().Text)
}

func checkErrorStatuses(t *testing.T, c chatter) {
	require.Equal(t, "At last.", c.ask("", modelReply{Status: 429}, modelReply{Status: 503}, says("At last.")).last().Text)
	id := ""
	for status, want := range map[int]string{429: "limiting requests, so try again later: no luck for Bearer [key]", 500: "status 500: no luck for Bearer [key]", 529: "status 529"} {
		a := c.ask(id, slices.Repeat([]modelReply{{Status: status}}, 3)...)
		require.Contains(t, a.last().Notice, want)
		id = a.ID
	}
	require.Equal(t, "The answer failed: the provider refused the key with status 401; check the assistant's api_key", c.ask(id, modelReply{Status: 401}).last().Notice)
	moved := c.begin(assistant.TurnRequest{Question: "There?"}, slices.Repeat([]modelReply{{Status: 307}}, 3)...) // one SDK tries again
	moved.until(isEnd)
	require.Contains(t, moved.last().Notice, "it redirects")
	require.Equal(t, "Back.", c.ask(id, says("Back.")).last().Text)
}

func checkCutConnections(t *testing.T, c chatter) {
	for ending, want := range map[providertest.Ending]string{
		providertest.Break: "ended before its answer did", providertest.Close: "ended before its answer did", providertest.Overload: "during its answer: Overloaded", providertest.Limit: "cut short",
	} {
		cut := calls("get_schema", `{}`)
		cut.Text, cut.Ending = []string{"Half an"}, ending
		a := c.ask("", cut)
		require.Contains(t, a.last().Notice, want)
		require.Equal(t, "Half an", a.last().Text)
		require.Empty(t, a.last().Calls, "the calls of an unfinished reply must not run")
		c.ask(a.ID, says("answer."))
		require.Contains(t, c.model.Requests()[0].Said, "Half an")
	}
	require.Equal(t, "The model gave no answer.", c.ask("", modelReply{}).last().Notice)
}

func checkCancellation(t *testing.T, c chatter) {
	question := assistant.TurnRequest{Question: "Well?"}
	stopped := func(a *answer, messages int) assistant.ChatMessage {
		require.NoError(t, a.body.Close())
		c.s.Await("the stopped answer", func() bool { return len(c.stored(a.ID)) == messages })
		require.Equal(t, "Stopped.", c.stored(a.ID)[messages-1].Notice)
		return c.stored(a.ID)[1]
	}
	a := c.begin(question, modelReply{Text: []string{"Let me"}, Ending: providertest.Hang})
	a.until(hasText)
	require.Equal(t, "Let me", stopped(a, 2).Text)
	c.awaitLeaving()

	a = c.begin(question, calls("query_sql", `{"sql": "SELECT count(*) FROM range(1000000) a, range(1000000) b WHERE hash(a.range, b.range) = 1"}`))
	a.until(func(e assistant.TurnEvent) bool { return e.Message != nil })
	require.Contains(t, stopped(a, 3).Calls[0].Result, "canceled")
	c.ask(a.ID, says("Again."))
}

func checkLimits(t *testing.T, c chatter) {
	a := c.ask("", slices.Repeat([]modelReply{calls("get_schema", `{}`)}, 4)...)
	require.Contains(t, a.last().Notice, "limit of 4 steps")
	require.Empty(t, a.last().Calls)
	for step, request := range c.model.Requests() {
		require.Equal(t, step == 3, request.MustAnswer)
	}
	costly := calls("get_schema", `{}`)
	costly.Tokens = 50_000
	require.Contains(t, c.ask(a.ID, costly, costly).last().Notice, "limit of 100000 tokens")
}

func checkSubject(t *testing.T, c chatter) {
	request := assistant.TurnRequest{Question: "Explain it.", Subject: &assistant.TurnSubject{Tool: "get_trace", Arguments: map[string]string{"trace_id": "1"}}}
	a := c.turn(request, says("It is short."))
	sent := c.model.Requests()[0]
	require.Contains(t, sent.Results[a.Messages[1].Calls[0].ID], "otter")
	require.NotContains(t, fmt.Sprint(sent.Said), "otter", "telemetry is never the user's words")
	request.Subject.Tool = "create_dashboard"
	c.Expect(turnCall(request), http.StatusBadRequest, "writes")
	c.Expect(turnCall(assistant.TurnRequest{Question: " "}), http.StatusBadRequest, "either a question or a decision")
}

func checkOvertaking(t *testing.T, c chatter) {
	gate := make(chan struct{})
	first := c.begin(assistant.TurnRequest{Question: "One?"}, modelReply{Text: []string{"Slow."}, Gate: gate})
	first.until(hasText)
	second := c.ask(first.ID, says("Quick."))
	close(gate)
	require.Contains(t, first.until(isEnd).Problem, "has gone on elsewhere")
	require.Equal(t, second.Messages, c.stored(first.ID))
}

func checkRestart(t *testing.T, c chatter) {
	a := c.ask("", calls("query_sql", `{"sql": "SELECT 6 * 7"}`), says("It is 42."))
	c.begin(assistant.TurnRequest{Conversation: a.ID, Question: "Sure?"}, modelReply{Text: []string{"Hm"}, Ending: providertest.Hang}).until(hasText)
	c.s.Kill()
	c.s.Start()
	c = c.as(c.s.Nobody())
	c.Client.CloseIdleConnections()
	require.Equal(t, a.Messages, c.stored(a.ID)[:3])
	c.Expect("GET "+conversationsPath, http.StatusOK, `[{"id":"`+a.ID)
	c.ask(a.ID, says("Yes."))
	sent := c.model.Requests()[0]
	require.Contains(t, sent.Results["call_1"], "[[42]]")
	require.Contains(t, sent.Said, "It is 42.")
	require.Contains(t, sent.Said[len(sent.Said)-3], "Sure?")
	require.Equal(t, "(No answer was given.)", sent.Said[len(sent.Said)-2])
	c.Expect("DELETE "+conversationsPath+"/"+a.ID, http.StatusOK, "")
	c.Expect("GET "+conversationsPath+"/"+a.ID, http.StatusNotFound, "")
}

func TestAssistantStopsAtItsTimeLimitAndNeedsNoKey(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"anthropic", "openai"} {
		c := startAssistant(t, provider, []string{"timeout=1s"})
		// On a loaded machine, the limit may come before the request does.
		for sent := false; !sent; sent = len(c.model.Requests()) > 0 {
			a := c.begin(assistant.TurnRequest{Question: "Well?"}, modelReply{Ending: providertest.Hang}, modelReply{Ending: providertest.Hang})
			a.until(isEnd)
			require.Contains(t, a.last().Notice, "limit of 1s")
		}
		c.awaitLeaving()
		header := c.model.Requests()[0].Header
		require.Empty(t, header.Get("Authorization")+header.Get("X-Api-Key"))
	}
}

func TestAssistantActsAsItsUser(t *testing.T) {
	t.Parallel()
	c := startAssistant(t, "anthropic", nil, tarntest.WithLogin...)
	for _, tenant := range []string{"otter", "zebra"} {
		c.s.Run("tenant", "add", tenant)
		require.Equal(t, http.StatusOK, c.s.NewToken(tenant, "ingest").Export(marked(tenant, 3, time.Now())[0]).Status)
	}
	c.s.Run("maintain", "flush")
	viewer, editor := c.as(c.s.LogIn("v", "otter=viewer")), c.as(c.s.LogIn("e", "otter=editor", "zebra=editor"))

	a := viewer.ask("", calls("search_logs", `{}`), calls("create_dashboard", newDashboard), says("I cannot."))
	require.Contains(t, a.Messages[1].Calls[0].Result, `"service":"otter"`)
	require.Equal(t, "this needs the role editor in the tenant otter", a.Messages[2].Calls[0].Result)
	require.NotContains(t, c.model.Requests()[2].Body, "zebra")
	require.NotContains(t, c.model.Requests()[0].Tools, "create_dashboard")

	own := editor.ask("", says("Mine."))
	for _, stranger := range []*tarntest.Caller{viewer.Caller, editor.With("Tarn-Tenant", "zebra"), c.s.LogIn("o", "admin").With("Tarn-Tenant", "otter")} {
		require.NotContains(t, stranger.Expect("GET "+conversationsPath, http.StatusOK, "").Body, own.ID)
		for _, call := range []string{"GET " + conversationsPath + "/" + own.ID, "DELETE " + conversationsPath + "/" + own.ID, turnCall(assistant.TurnRequest{Conversation: own.ID, Question: "And?"})} {
			stranger.Expect(call, http.StatusNotFound, "you have no conversation")
		}
	}
	checkConfirmation(t, editor)

	// An answer ends with its user, and so does all that they were told.
	viewer.begin(assistant.TurnRequest{Question: "Well?"}, modelReply{Text: []string{"Hm"}, Ending: providertest.Hang}).until(hasText)
	c.s.Run("user", "remove", "v")
	c.awaitLeaving()
	db, err := sqlite.OpenReader(filepath.Join(c.s.DataDir, "control", "control.sqlite"))
	require.NoError(t, err)
	defer db.Close()
	var viewers, editors int
	require.NoError(t, db.QueryRow("SELECT count(*) FILTER (WHERE conversation_id = $1), count(*) FILTER (WHERE conversation_id = $2) FROM conversation_message", a.ID, own.ID).Scan(&viewers, &editors))
	require.Equal(t, []int{0, 2}, []int{viewers, editors})
}

func checkConfirmation(t *testing.T, c chatter) {
	const saved = "GET /api/v1/dashboards/checkout"
	propose := func() (assistant.TurnRequest, *answer) {
		a := c.ask("", modelReply{Calls: []modelCall{{ID: "a", Tool: "create_dashboard", Arguments: newDashboard}, {ID: "b", Tool: "create_alert_rule", Arguments: newRule}}})
		require.Equal(t, assistant.Proposed, a.last().Calls[0].State)
		require.Contains(t, a.last().Calls[1].Result, "one change at a time")
		return assistant.TurnRequest{Conversation: a.ID, Decision: &assistant.Decision{Call: "a", Confirm: true}}, a
	}
	confirm, a := propose()
	c.turn(assistant.TurnRequest{Conversation: a.ID, Decision: &assistant.Decision{Call: "a"}}, says("Very well."))
	require.Contains(t, c.model.Requests()[0].Results["a"], "did not confirm")
	c.Expect(turnCall(confirm), http.StatusConflict, "not waiting")

	confirm, a = propose()
	require.Equal(t, assistant.Declined, c.turn(assistant.TurnRequest{Conversation: a.ID, Question: "Yes, I confirm."}, says("Use the button.")).Messages[1].Calls[0].State)
	c.Expect(turnCall(confirm), http.StatusConflict, "not waiting")

	confirm, a = propose()
	c.Expect(turnCall(assistant.TurnRequest{Conversation: a.ID, Decision: &assistant.Decision{Call: "b", Confirm: true}}), http.StatusConflict, "not waiting")
	c.s.Run("user", "role", "e", "otter=viewer")
	c.Expect(turnCall(confirm), http.StatusForbidden, "the role editor")
	c.s.Run("user", "role", "e", "otter=editor")
	c.Expect(saved, http.StatusNotFound, "")

	require.Equal(t, "/dashboards/checkout?tenant=otter", c.turn(confirm, says("Saved.")).Messages[1].Calls[0].Link)
	c.Expect(saved, http.StatusOK, `"updated_by":"e"`)
	c.Expect(turnCall(confirm), http.StatusConflict, "not waiting")
	c.Expect(saved+"-2", http.StatusNotFound, "")
	c.Expect("GET /api/v1/alerts/rules/failing", http.StatusNotFound, "")
}

func TestAssistantIsOffUntilItIsConfigured(t *testing.T) {
	t.Parallel()
	decoy, s := providertest.Start(t, "anthropic"), tarntest.New(t)
	s.Env = decoyVariables(decoy)
	s.Start()
	s.Nobody().Expect("GET /api/v1/assistant", http.StatusOK, `{"enabled":false,"has_history":false}`)
	s.Nobody().Expect(turnCall(assistant.TurnRequest{Question: "Hello?"}), http.StatusConflict, "with a provider and a model")
	require.Empty(t, decoy.Requests())

	local := "base_url=" + decoy.BaseURL
	for want, settings := range map[string][]string{
		"provider is missing":           {"api_key=" + providerKey},
		"neither anthropic nor openai":  {"provider=other", "model=a", local},
		"model is missing":              {"provider=openai", local},
		"api_key is missing":            {"provider=anthropic", "model=a"},
		"no user, password or query":    {"provider=openai", "model=a", strings.Replace(local, "//", "//me:"+providerKey+"@", 1)},
		"max_steps must be from 2 to":   {"provider=openai", "model=a", local, "max_steps=0"},
		"api_key has a space or a line": {"provider=openai", "model=a", local, "api_key=" + providerKey + " a"},
	} {
		args := []string{"validate"}
		for _, setting := range settings {
			args = append(args, "--set", "extensions.query.assistant."+setting)
		}
		output := s.Fail(args...)
		require.Contains(t, output, want)
		require.NotContains(t, output, providerKey)
	}
}
