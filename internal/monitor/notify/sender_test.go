package notify

import (
	"context"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/testkit/notifytest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

type rig struct {
	*Sender
	t   *testing.T
	ctx context.Context
}

func newRig(t *testing.T) *rig {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "control.sqlite"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	keys, err := documents.KeySource{Directory: t.TempDir()}.Load(t.Context(), db)
	require.NoError(t, err)
	channels, err := documents.Register(documents.NewStore(db, func() []string { return []string{"main"} }).WithKeys(keys), Channels)
	require.NoError(t, err)
	r := &rig{NewSender(db, channels, zap.NewNop(), nil), t, access.With(t.Context(), access.Local())}
	r.firstBackOff = time.Millisecond
	return r
}

func (r *rig) start() (stop func()) {
	ctx, cancel := context.WithCancel(r.ctx)
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) point(id string, version int64, url string) {
	_, err := r.channels.Put(r.ctx, id, version, Channel{Name: id, Type: Webhook, URL: url, Secret: notifytest.Secret})
	require.NoError(r.t, err)
	r.Wake()
}

// enqueue takes notices as "alert status", where the status can also be refresh.
func (r *rig) enqueue(channel string, words ...string) {
	var notices []Notice
	for _, text := range words {
		alert, status, _ := strings.Cut(text, " ")
		notices = append(notices, Notice{Alert: alert, Status: Status(status), Summary: text, Refresh: status == "refresh"})
	}
	require.NoError(r.t, r.db.Change(r.ctx, func(tx store.Tx) error { return Enqueue(r.ctx, tx, "main", channel, notices) }))
	r.Wake()
}

func (r *rig) deliveries(channel string) []Delivery {
	all, err := Deliveries(r.ctx, r.db, "main", channel)
	require.NoError(r.t, err)
	return all
}

func (r *rig) await(holds func() bool) {
	r.t.Helper()
	require.Eventually(r.t, holds, tarntest.WaitTimeout, 2*time.Millisecond)
}

func summaries(t *testing.T, requests []notifytest.Request) (all []string) {
	for _, request := range requests {
		all = append(all, decode[struct{ Data Notice }](t, request.Body).Data.Summary)
	}
	return all
}

func TestEachAlertKeepsItsOrderThroughFailures(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var calls atomic.Int64
	hook := notifytest.NewHook(t, func(_ http.Header, request notifytest.Request) int {
		if strings.Contains(string(request.Body), "poison") || calls.Add(1)%3 == 1 {
			return http.StatusInternalServerError
		}
		return http.StatusOK
	})
	r.point("ops", 0, hook.URL)
	r.enqueue("ops", "poison firing", "a firing", "b firing", "a resolved", "poison resolved", "a firing", "b resolved")
	r.start()
	got := summaries(t, hook.Await(5))
	slices.SortStableFunc(got, func(x, y string) int { return int(x[0]) - int(y[0]) })
	require.Equal(t, []string{"a firing", "a resolved", "a firing", "b firing", "b resolved"}, got)
	require.Zero(t, r.deliveries("ops")[2].Attempts, "an end never overtakes its start")
}

func TestAChannelThatHangsDelaysNoOther(t *testing.T) {
	t.Parallel()
	r, entered, release := newRig(t), make(chan string, 2), make(chan struct{})
	hanging := notifytest.NewHook(t, func(_ http.Header, request notifytest.Request) int {
		entered <- request.Header.Get("webhook-id")
		<-release
		return http.StatusOK
	})
	defer close(release)
	healthy := notifytest.NewHook(t, nil)
	r.point("hanging", 0, hanging.URL)
	r.point("healthy", 0, healthy.URL)
	stop := r.start()
	r.enqueue("hanging", "a firing")
	first := <-entered
	r.enqueue("healthy", "a firing", "a resolved")
	healthy.Await(2)

	stop()
	r.start()
	require.Equal(t, first, <-entered, "an attempt that a stop cut short is repeated, under the same id")
}

func TestAMendedChannelIsTriedAtOnceAndADeletedOneForgotten(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.firstBackOff = time.Hour
	busy := notifytest.NewHook(t, func(header http.Header, _ notifytest.Request) int {
		header.Set("Retry-After", "900")
		return http.StatusTooManyRequests
	})
	hook := notifytest.NewHook(t, nil)
	r.start()
	for _, id := range []string{"gone", "ops"} {
		r.point(id, 0, busy.URL)
		r.enqueue(id, "a firing", "b firing")
		r.await(func() bool { return r.deliveries(id)[1].Attempts == 1 })
	}
	health, err := HealthOf(r.ctx, r.db, "main")
	require.NoError(t, err)
	require.Equal(t, Health{"ops", 2, health[1].LastAttempt, "the answer was 429 Too Many Requests"}, health[1])
	require.Equal(t, 15*time.Minute, r.deliveries("ops")[1].NextAttempt.Sub(health[1].LastAttempt))

	require.NoError(t, r.channels.Delete(r.ctx, "gone", 0))
	r.point("ops", 1, hook.URL)
	require.ElementsMatch(t, []string{"a firing", "b firing"}, summaries(t, hook.Await(2)))
	r.await(func() bool { return len(r.deliveries("gone")) == 0 })
}

func TestNoticesAreGivenUp(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	hook := notifytest.NewHook(t, func(_ http.Header, request notifytest.Request) int {
		return map[string]int{"old firing": 500, "big firing": 413, "old resolved": 200}[summaries(t, []notifytest.Request{request})[0]]
	})
	r.point("ops", 0, hook.URL)
	r.enqueue("ops", "old firing")
	require.NoError(t, r.db.Change(r.ctx, func(tx store.Tx) error {
		_, err := tx.Do(r.ctx, "UPDATE alert_outbox SET created = $1", store.At(time.Now().Add(-giveUpAge)))
		return err
	}))
	r.enqueue("ops", "big firing", "old resolved")
	r.start()
	r.await(func() bool { return r.deliveries("ops")[0].Status == sent })
	require.Len(t, r.deliveries("ops"), 3)
	for _, d := range r.deliveries("ops")[1:] {
		require.Equal(t, []any{failed, 1}, []any{d.Status, d.Attempts})
	}
}

func TestTheOutboxIsBounded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	count := func(status string) int64 {
		n, _, err := store.First(r.ctx, r.db, store.Only[int64], "SELECT count(*) FROM alert_outbox WHERE status = $1", status)
		require.NoError(t, err)
		return n
	}
	r.enqueue("ops", "a firing", "a refresh", "b refresh", "b refresh")
	require.EqualValues(t, 2, count(waiting), "refreshes do not pile up")
	var flood []string
	for i := range maxWaiting + 2*maxFinished {
		flood = append(flood, strconv.Itoa(i)+" firing")
	}
	r.enqueue("ops", flood...)
	require.Equal(t, []int64{maxWaiting, maxFinished}, []int64{count(waiting), count(failed)})
	require.NoError(t, r.db.Change(r.ctx, func(tx store.Tx) error { return Trim(r.ctx, tx, time.Now().Add(maxFinishedAge+time.Hour)) }))
	require.Equal(t, []int64{maxWaiting, 0}, []int64{count(waiting), count(failed)})
}
