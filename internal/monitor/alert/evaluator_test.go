package alert

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/monitor/notify"
	"github.com/tarnhq/tarn/internal/testkit/notifytest"
)

const alwaysFiring = "query: {type: promql, expression: vector(1)}, op: exists, every: 1h, "

func TestARuleThatChangesOrGoesResolvesOnlyWhatItMust(t *testing.T) {
	t.Parallel()
	r, hook := newRig(t), notifytest.NewHook(t, nil)
	_, err := r.Channels.Put(r.ctx, "ops", 0, notify.Channel{Name: "Ops", Type: notify.Webhook, URL: hook.URL, Secret: notifytest.Secret, AllAlerts: true})
	require.NoError(t, err)
	heard := func(count int, part string) {
		t.Helper()
		all := hook.Await(count)
		require.Len(t, all, count)
		require.Contains(t, string(all[count-1].Body), part)
	}
	silence, err := r.AddSilence(r.ctx, NewSilence{Matchers: notify.Matchers{{Label: "rule", Value: "a"}}, Ends: "now+1h"})
	require.NoError(t, err)
	stop := r.start()
	r.save("a", alwaysFiring+"channels: [ops, lost]")
	r.await("a", Firing)
	require.Empty(t, r.queued("ops"))
	require.Equal(t, []string{"lost"}, r.status("a").MissingChannels)
	require.NoError(t, r.EndSilence(r.ctx, silence.ID))
	heard(1, `"link":"https://tarn.example/explore/metrics?from=`)

	stop()
	r.save("a", alwaysFiring+"description: new words")
	require.Equal(t, Waiting, r.status("a").State)
	r.start()
	r.await("a", Firing)
	require.Len(t, r.queued("ops"), 1, "neither a restart nor an edit tells anyone again")

	r.save("a", alwaysFiring+"disabled: true")
	heard(2, "deleted or disabled")
	r.save("a", alwaysFiring)
	heard(3, "alert.firing")
	require.NoError(t, r.Rules.Delete(r.ctx, "a", 0))
	r.Wake()
	heard(4, "alert.resolved")
	_, kept, err := store.First(r.ctx, r.db, (*stateRow).targets, selectStates+" AND rule_id = 'a'", "main")
	require.NoError(t, err)
	require.False(t, kept)
}

func TestSlowRulesHoldUpNoOther(t *testing.T) {
	t.Parallel()
	const endless = "query: {type: sql, expression: 'SELECT count(*) FROM range(1000000000000000) WHERE hash(range) = 1'}, op: exists"
	r := newRig(t)
	r.lanes.slowAfter = 10 * time.Millisecond
	for i := range cap(r.lanes.fast) {
		r.save(fmt.Sprint("slow", i), endless)
	}
	stop := r.start()
	r.await("lake-disk", OK)
	r.save("quick", alwaysFiring)
	r.await("quick", Firing)
	require.Equal(t, Waiting, r.status("slow0").State)
	stop()

	r.options.Timeout = 20 * time.Millisecond
	w := r.runnerOf(compileYAML(t, endless))
	after, err := w.evaluateAt(r.ctx, time.Now())
	require.NoError(t, err)
	require.Equal(t, []any{"the query did not end within 20ms", true}, []any{after.Failure, w.slow})
}

func TestAChangeIsWrittenOnceAndWhole(t *testing.T) {
	t.Parallel()
	r, p := newRig(t), compileYAML(t, alwaysFiring+"channels: [ops]")
	r.addChannel("ops", "type: slack")
	run := func(statement string) {
		require.NoError(t, r.db.Change(r.ctx, func(tx store.Tx) error { _, err := tx.Do(r.ctx, statement); return err }))
	}
	run("ALTER TABLE alert_outbox RENAME TO broken")
	_, err := r.runnerOf(p).evaluateAt(r.ctx, noon)
	require.ErrorContains(t, err, "alert_outbox")
	run("ALTER TABLE broken RENAME TO alert_outbox")

	var nodes sync.WaitGroup
	for range 4 {
		nodes.Go(func() {
			_, err := r.runnerOf(p).evaluateAt(r.ctx, noon)
			if !errors.Is(err, errConcurrentEvaluation) { // all but one may be
				assert.NoError(t, err)
			}
		})
	}
	nodes.Wait()
	r.evaluate(p, noon.Add(2*time.Hour))
	events, err := r.History(r.ctx, HistoryRequest{Limit: 10})
	require.NoError(t, err)
	state, _, err := store.First(r.ctx, r.db, (*stateRow).targets, selectStates, "main")
	require.NoError(t, err)
	require.Equal(t, []int{1, 1, 1}, []int{len(r.queued("ops")), len(events), int(state.revision)})
}

func TestHistoryIsBounded(t *testing.T) {
	t.Parallel()
	r, now := newRig(t), time.Now()
	add := func(tenant string, count int, at time.Time) {
		transitions := make([]transition, count)
		for i := range transitions {
			transitions[i].Since = at
		}
		require.NoError(t, r.db.Change(r.ctx, func(tx store.Tx) error { return record(r.ctx, tx, ruleKey{tenant, "a"}, "A", transitions) }))
	}
	add("other", 3, now)
	add("other", 5, now.Add(-maxEventAge-time.Hour))
	add("main", maxEvents+7, now)
	require.NoError(t, r.trim(r.ctx, now))
	counts, err := store.Collect(r.ctx, r.db, store.Only[int], "SELECT count(*) FROM alert_event GROUP BY tenant ORDER BY tenant")
	require.NoError(t, err)
	require.Equal(t, []int{maxEvents, 3}, counts)
}

func TestBadSilencesAreRefused(t *testing.T) {
	one := notify.Matchers{{Label: "a", Value: "b"}}
	for cause, request := range map[string]NewSilence{
		"matchers[0].value":    {Matchers: notify.Matchers{{Label: "a", Op: "=~", Value: "("}}, Ends: "now+1h"},
		"alert with no labels": {Matchers: notify.Matchers{{Label: "a"}}, Ends: "now+1h"},
		`ends: "2h" is not`:    {Matchers: one, Ends: "2h"},
		"after the start":      {Matchers: one, Starts: "now-2h", Ends: "now-1h"},
		"more than a year":     {Matchers: one, Ends: "now+2y"},
	} {
		_, err := request.check(time.Now())
		require.ErrorContains(t, err, cause)
	}
}

func TestAStoredRuleThatIsNoLongerValidFailsVisibly(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	after := r.evaluate(fromYAML[Rule](t, "query: {type: profiles}").compileStored(ruleKey{"main", "a"}), noon)
	require.True(t, strings.HasPrefix(after.Failure, "query.type: "), after.Failure)
}
