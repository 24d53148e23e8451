package soak

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

const senders = 4

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// keepSending sends its share of the rate. As an SDK does, it retries what gets no answer.
func (r *run) keepSending(ctx context.Context, number int) {
	var last *entry
	var calmSinceLast func() bool
	random := rand.New(rand.NewPCG(*seed, uint64(number)))
	for next := time.Now(); pause(ctx, time.Until(next)); {
		to := place{pick(random, "main", "main", "main", "shop", "shop", "brief", archive), pick(random, telemetrytest.Signals...)}
		count := pick(random, 1, 7, 60, 250, 500, 1000)
		if to.tenant == archive {
			count = min(count, 60)
		}
		lateness := pick(random, 0, 0, 0, 0, 0, 0, 0, r.maxAge/2, 3*time.Hour, 50*time.Hour)
		e := r.ledger.open(to, firstMicro(time.Now().Add(-lateness)), count)
		next = time.Now().Add(time.Duration(count*senders) * time.Second / time.Duration(*rowRate))

		calm := r.isCalm()
		result, said := r.send(number, e)
		if result == rejected || result != acknowledged && calm() && !short() {
			r.t.Errorf("%s was %s: %s", e.name, result, said)
		}
		if result == unanswered {
			result = r.retry(number, e)
		}
		r.ledger.settle(e, result)
		if result != acknowledged {
			continue
		}
		r.acknowledgements.Add(1)
		// Few kills fall between a sync and its reply, so each is also taken to have lost the reply before it.
		if last != nil && !calmSinceLast() {
			r.retry(number+1, last)
		}
		last, calmSinceLast = e, calm
	}
}

// send sends a request once. The odd senders use gRPC, and the upper half compress.
func (r *run) send(number int, e *entry) (result outcome, said string) {
	token := r.tokens[e.tenant]
	switch compress := number%senders >= senders/2; {
	case number%2 == 1 && compress:
		return r.sender.export(e.request(), token, grpc.UseCompressor("gzip"))
	case number%2 == 1:
		return r.sender.export(e.request(), token)
	case compress:
		return r.sender.post(e.signal, bytes.NewReader(gzipped(encoded(e.request()))), "Authorization", token, "Content-Encoding", "gzip")
	default:
		return r.sender.post(e.signal, bytes.NewReader(encoded(e.request())), "Authorization", token)
	}
}

// retry sends a request that may be stored already, until it is acknowledged. It goes on when the traffic is told to end.
func (r *run) retry(number int, e *entry) outcome {
	r.retries.Add(1)
	for began := time.Now(); !r.t.Failed(); time.Sleep(50 * time.Millisecond) {
		result, said := r.send(number, e)
		if result == acknowledged {
			return acknowledged
		}
		if result == rejected || time.Since(began) > tarntest.WaitTimeout {
			r.t.Errorf("the retry of %s was %s: %s", e.name, result, said)
		}
	}
	return unanswered
}

func questions(random *rand.Rand) []string {
	user := fmt.Sprint("u", random.IntN(9973))
	get := func(path, name, value string) string {
		return "GET /api/v1/" + path + "?from=now-2m&" + url.Values{name: {value}}.Encode()
	}
	return []string{
		"GET /api/v1/services", "GET /api/v1/services/map", "GET /api/v1/lake", "GET /api/v1/alerts", "GET /api/v1/metrics?from=now-2m",
		get("traces", "filter", "user="+user), get("traces", "filter", "status=error"), get("errors", "filter", "http.route=/route/1"),
		get("logs", "filter", fmt.Sprintf(`"order %d"`, random.IntN(1000))), get("logs/patterns", "filter", "user="+user), get("keys", "signal", "spans"),
		get("aggregate", "group_by", "http.route") + "&measure=p99(duration)", get("compare", "selection", "status=error"),
		get("metrics/query", "query", fmt.Sprintf(`sum by (job) (avg_over_time(queue_depth{shard=~"s%d.*"}[1m]))`, random.IntN(10))) + "&step=15s",
		tarntest.Query("SELECT service, count(*) FROM spans WHERE time > now() - INTERVAL 1 MINUTE AND (attributes->>'user') = '" + user + "' GROUP BY ALL"),
	}
}

// keepAsking requires an answer unless the server is being killed, reloaded or overloaded.
func (r *run) keepAsking(ctx context.Context) {
	random := rand.New(rand.NewPCG(*seed, senders))
	for pause(ctx, 300*time.Millisecond) {
		calm, words := r.isCalm(), append(strings.SplitN(pick(random, questions(random)...), " ", 3), "")
		reply, err := tarntest.Do(words[0], "http://"+r.API+words[1], []byte(words[2]),
			"Authorization", "Bearer "+r.Token, "Tarn-Tenant", pick(random, "main", "shop", "brief", archive))
		switch {
		case err == nil && reply.Status == http.StatusOK:
			r.answers.Add(1)
		case calm() || !short() && reply.Status == http.StatusInternalServerError && !strings.Contains(reply.Body, "cancel"):
			r.t.Errorf("%s: %v %d %s", words, err, reply.Status, reply.Body)
		}
	}
}
