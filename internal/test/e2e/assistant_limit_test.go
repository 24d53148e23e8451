package e2e

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/ai/assistant"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

var anyQuestion = assistant.TurnRequest{Question: "What is wrong?"}

func costs(tokens int) modelReply { return modelReply{Text: []string{"Nothing."}, Tokens: tokens} }

// avoidMidnight waits out the last minutes of a UTC day, at whose end the limit resets.
func avoidMidnight() {
	left := time.Until(time.Now().Truncate(24 * time.Hour).Add(24 * time.Hour))
	if left < tarntest.WaitTimeout {
		time.Sleep(left)
	}
}

func TestTheAssistantHasADailyLimitByDefault(t *testing.T) {
	t.Parallel()
	avoidMidnight()
	c := startAssistant(t, "openai", nil)
	c.ask("", costs(4_900_000))
	last := c.ask("", costs(100_000))
	c.Expect("DELETE "+conversationsPath+"/"+last.ID, http.StatusOK, "")
	c.model.Script()
	c.s.Kill()
	c.s.Start()
	refusal := c.Expect(turnCall(anyQuestion), http.StatusTooManyRequests, "daily limit of 5000000 tokens")
	require.Contains(t, refusal.Body, "It resets at 00:00 UTC on "+time.Now().UTC().AddDate(0, 0, 1).Format("2 January"))
	require.Positive(t, must(strconv.Atoi(refusal.Header.Get("Retry-After"))))
	require.Empty(t, c.model.Requests())
}

func TestTheDailyLimitIsEachUsersOverAllTheirQuestions(t *testing.T) {
	t.Parallel()
	avoidMidnight()
	c := startAssistant(t, "anthropic", []string{"daily_tokens=50000", "max_output_tokens=50000"}, tarntest.WithLogin...)
	c.s.Run("tenant", "add", "shop")
	ann, bob := c.as(c.s.LogIn("ann", "*=viewer")), c.as(c.s.LogIn("bob", "main=viewer"))

	// An answer that is being written holds all that it may use, and gives back the rest.
	gate := make(chan struct{})
	open := ann.begin(anyQuestion, modelReply{Text: []string{"So ", "far."}, Gate: gate})
	open.until(hasText)
	ann.With("Tarn-Tenant", "shop").Expect(turnCall(anyQuestion), http.StatusTooManyRequests, "daily limit")
	close(gate)
	open.until(isEnd)
	require.Len(t, c.model.Requests(), 1)

	costly := calls("query_sql", `{"sql": "SELECT 1"}`)
	costly.Tokens = 49_000
	require.Contains(t, ann.as(ann.With("Tarn-Tenant", "shop")).ask("", costly).last().Notice, "daily limit of 50000 tokens")
	ann.Expect(turnCall(anyQuestion), http.StatusTooManyRequests, "daily limit")
	require.Empty(t, bob.ask("", costs(100)).last().Notice)
}
