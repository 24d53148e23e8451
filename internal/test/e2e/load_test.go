package e2e

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/api/apiclient"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// load sends requests of every signal from several goroutines. Each has a service name of its own, and is never retried.
type load struct {
	t      *testing.T
	server *tarntest.Server
	stop   func()
	prefix string

	acknowledgements, refusals atomic.Int64
	mu                         sync.Mutex
	sent                       map[string]int
	acknowledged               map[string]bool
}

func startLoad(t *testing.T, s *tarntest.Server) *load { return startNamedLoad(t, s, "load", 4) }

func startNamedLoad(t *testing.T, s *tarntest.Server, prefix string, goroutines int) *load {
	l := &load{t: t, server: s, prefix: prefix, sent: map[string]int{}, acknowledged: map[string]bool{}}
	ctx, cancel := context.WithCancel(t.Context())
	var senders sync.WaitGroup
	l.stop = func() { cancel(); senders.Wait() }
	t.Cleanup(l.stop)
	for sender := range goroutines {
		senders.Go(func() {
			g := telemetrytest.NewGenerator(uint64(sender))
			g.Start, g.Spread = time.Now().Add(-30*time.Hour), 30*time.Hour
			for n := 0; ctx.Err() == nil; n++ {
				l.send(fmt.Sprint(prefix, "-", sender, "-", n), g.Request(telemetrytest.Signals[n%3], telemetrytest.Pick(g, 1, 1, 5, 20, 300)))
				time.Sleep(time.Duration(g.IntN(10)) * time.Millisecond)
			}
		})
	}
	return l
}

func (l *load) send(name string, request otlpdata.Request) {
	telemetrytest.SetService(request, name)
	err := l.server.TrySend(request)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sent[name] = request.Records()
	if err == nil {
		l.acknowledged[name] = true
		l.acknowledgements.Add(1)
	} else if strings.HasPrefix(err.Error(), "status 503") {
		l.refusals.Add(1)
	}
}

// awaitProgress returns at a random moment after more requests have been acknowledged.
func (l *load) awaitProgress(random *rand.Rand) {
	l.t.Helper()
	before := l.acknowledgements.Load()
	l.server.Await("acknowledgements", func() bool { return l.acknowledgements.Load() >= before+5 })
	time.Sleep(time.Duration(random.Int64N(int64(150 * time.Millisecond))))
}

// acknowledgedSoFar is the ledger of this moment, for requireStored.
func (l *load) acknowledgedSoFar() map[string]bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.acknowledged)
}

// requireStored finds each acknowledged request once, and any other once or not at all. The load has stopped.
func (l *load) requireStored(s *tarntest.Server, acknowledged map[string]bool) {
	l.t.Helper()
	s.Maintain("flush")
	l.requireFound(s, acknowledged)
}

// tryStored counts the rows of each request.
func (l *load) tryStored(s *tarntest.Server) (stored map[string]int, answered bool) {
	var result struct{ Rows [][1]map[string]int }
	err := apiclient.Client{Endpoint: s.API, Token: s.Token}.Call(l.t.Context(), "/api/v1/sql", map[string]string{"sql": `SELECT histogram(service) FROM (
		SELECT service FROM spans UNION ALL SELECT service FROM logs UNION ALL SELECT service FROM metrics) WHERE service LIKE '` + l.prefix + `-%'`}, &result)
	if err != nil {
		l.t.Log(err)
		return nil, false
	}
	return result.Rows[0][0], true
}

func (l *load) requireFound(s *tarntest.Server, acknowledged map[string]bool) {
	l.t.Helper()
	stored, answered := l.tryStored(s)
	require.True(l.t, answered)
	require.NotEmpty(l.t, acknowledged)
	for name := range acknowledged {
		require.Contains(l.t, stored, name, "an acknowledged request is lost")
	}
	for name, count := range stored {
		require.Equal(l.t, l.sent[name], count, "the rows of %s", name)
	}
	require.Equal(l.t, "[[true]]", s.SQL("SELECT count(*) = count(DISTINCT ingest_id) FROM logs"))
}

// finish stops the load, and checks the server against all of it.
func (l *load) finish() {
	l.t.Helper()
	l.stop()
	l.requireStored(l.server, l.acknowledgedSoFar())
}
