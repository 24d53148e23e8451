package assistant

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestQuestionsWithNoAnswerNeitherPileUpNorTouch(t *testing.T) {
	var question, called entry
	question.FromUser, question.Text = true, strings.Repeat("a", 1000)
	called.Calls = slices.Grow(called.Calls, 1)[:1]
	messages := transcript(append(slices.Repeat([]entry{question}, 50), called, question), 4000)
	require.Less(t, sizeOf(messages), 4000+1100)
	require.Greater(t, len(messages), 4)
	for i, message := range messages[1:] {
		require.False(t, message.FromUser && (messages[i].FromUser || len(messages[i].Calls) > 0), i)
	}
}
