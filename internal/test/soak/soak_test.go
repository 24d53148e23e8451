package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/configs"
	"github.com/tarnhq/tarn/internal/testkit/notifytest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

// archive is the tenant that keeps everything, so that some rows live through every fault.
const archive = "archive"

// short leaves out each check that depends on the machine's speed.
func short() bool { return testing.Short() }

// run is the state of the soak.
type run struct {
	*capped
	maxAge         time.Duration
	config, backup string
	ledger         *ledger
	sender         sender
	tokens         map[string]string
	hook           *notifytest.Hook
	random         *rand.Rand

	// disturbances is odd during one.
	disturbances                       atomic.Int64
	acknowledgements, retries, answers atomic.Int64

	lastAudit                       time.Time
	kills, reloads, backups, audits int
}

func TestSoak(t *testing.T) {
	r := prepare(t)
	ctx, cancel := context.WithCancel(t.Context())
	var traffic sync.WaitGroup
	defer traffic.Wait()
	defer cancel()
	for number := range senders {
		traffic.Go(func() { r.keepSending(ctx, number) })
	}
	traffic.Go(func() { r.keepAsking(ctx) })

	began := time.Now()
	if *minKills > 0 {
		r.sufferFaults(*duration * 40 / 100)
	}
	t.Logf("at %s: %d kills, %d reloads, %d backups", since(began), r.kills, r.reloads, r.backups)
	gauges := r.stayCalm(*duration * 50 / 100)
	t.Logf("at %s: the medians of each third of the calm are %v", since(began), gauges)
	for _, g := range gauges {
		if !short() && !g.levelsOff() {
			t.Errorf("this does not level off: %s", g)
		}
	}
	r.overload(*duration/90, *duration/45)
	r.stayCalm(*duration * 5 / 100)
	for range 4 {
		r.reload()
	}
	for _, g := range gauges[:2] {
		r.Await("the level of "+g.name+", after an overload and reloads", func() bool { return g.read() <= g.ceiling() })
	}

	cancel()
	traffic.Wait()
	r.Await("retention", func() bool {
		r.Maintain("cycle")
		r.audit()
		return r.ledger.totals().expired > 0
	})
	r.requireUnderCap()
	r.Stop()
	r.Run("verify")
	sum := r.ledger.totals()
	t.Logf("at %s: a peak of %s; %d audits, %d retries, %d answers, %d notices; %+v", since(began), r.peak, r.audits, r.retries.Load(), r.answers.Load(), len(r.hook.All()), sum)
	require.Zero(t, sum.unanswered, "the ledger must leave nothing open")
	require.Positive(t, r.retries.Load())
	require.Empty(t, regexp.MustCompile(`.*panic.*`).FindAllString(r.Log(), 5), "the server's log")
	if !short() {
		for _, line := range regexp.MustCompile(`(?m)^\S+\terror\t.*`).FindAllString(r.Log(), -1) {
			require.Contains(t, line, "send it again", "the log has an error that is not the Collector's note of a refusal")
		}
	}
}

func prepare(t *testing.T) *run {
	r := &run{
		config: filepath.Join(t.TempDir(), "soak.yaml"), backup: t.TempDir(), maxAge: max(*duration/20, 6*time.Second),
		tokens: map[string]string{}, random: rand.New(rand.NewPCG(*seed, senders+1)),
	}
	r.capped = newCapped(t, slices.Concat([]string{"--config", "yaml:" + configs.Local, "--config", r.config}, tarntest.WithLogin)...)
	r.ledger = newLedger(map[string]time.Duration{"main": r.maxAge, "shop": r.maxAge, "brief": r.maxAge / 2, archive: 0}, r.maxAge/2)
	r.configure("")
	r.Start()
	r.sender, r.hook = newSender(t, r.capped), notifytest.NewHook(t, nil)
	r.Token = strings.TrimPrefix(r.NewToken("*", "admin").Header.Get("Authorization"), "Bearer ")
	for tenant := range r.ledger.maxAge {
		if tenant != "main" {
			r.Run("tenant", "add", tenant)
		}
		r.tokens[tenant] = r.NewToken(tenant, "ingest").Header.Get("Authorization")
		r.addAlerts(r.Bearer(r.Token).With("Tarn-Tenant", tenant))
	}
	return r
}

func (r *run) configure(more string) {
	require.NoError(r.t, os.WriteFile(r.config, fmt.Appendf(nil, `
extensions:
  maintenance:
    merge_interval: 2s
    cycle_interval: %s
    snapshots: {keep: %[1]s}
    retention: {max_age: %s, grace: %s, tenants: {brief: {max_age: %s}, archive: {max_age: 0}}}
%s`, max(r.maxAge/10, time.Second), r.maxAge, r.ledger.grace, r.ledger.maxAge["brief"], more), 0o600))
}

func (r *run) addAlerts(admin *tarntest.Caller) {
	admin.Expect(fmt.Sprintf(`PUT /api/v1/alerts/channels/hook {"spec": {"name": "hook", "type": "webhook", "url": %q, "secret": %q}}`, r.hook.URL, notifytest.Secret), http.StatusOK, "")
	for id, query := range map[string]string{
		"errors":   `{"type": "logs", "filter": "level>=error", "group_by": ["service"]}`,
		"failures": `{"type": "service", "measure": "throughput"}`,
		"depth":    `{"type": "promql", "expression": "max by (job) (queue_depth)"}`,
		"flapping": `{"type": "sql", "expression": "SELECT second(now()) // 5 % 2 AS value"}`,
	} {
		admin.Expect(fmt.Sprintf(`PUT /api/v1/alerts/rules/%s {"spec": {"name": %[1]q, "query": %s, "threshold": "0", "every": "5s", "channels": ["hook"]}}`, id, query), http.StatusOK, "")
	}
}

// disturb excuses requests that fail, until its function is called.
func (r *run) disturb() (end func()) {
	r.disturbances.Add(1)
	return func() {
		r.awaitProgress()
		r.disturbances.Add(1)
	}
}

// isCalm gives a function that reports that nothing has disturbed the server since.
func (r *run) isCalm() func() bool {
	before := r.disturbances.Load()
	return func() bool { return before%2 == 0 && r.disturbances.Load() == before }
}

func (r *run) awaitProgress() {
	before := r.acknowledgements.Load()
	r.Await("acknowledgements", func() bool { return r.acknowledgements.Load() > before+senders })
}

// sufferFaults has pauses of uneven length, so that kills also meet the work that comes late after a start.
func (r *run) sufferFaults(length time.Duration) {
	backups := 1 + *minKills/20
	for began := time.Now(); r.kills < *minKills || time.Since(began) < length; {
		if left := (length - time.Since(began)) / time.Duration(max(*minKills-r.kills, 1)); left > 0 {
			time.Sleep(time.Duration(min(r.random.ExpFloat64(), 4) * float64(min(left, length/time.Duration(*minKills)))))
		}
		r.crash()
		switch {
		case r.backups*(*minKills) < backups*r.kills && r.backups < backups:
			r.backUpAndRestore()
		case r.reloads*4 < r.kills:
			r.reload()
		}
		r.auditIfDue()
	}
}

func (r *run) crash() {
	defer r.disturb()()
	r.kill()
	r.kills++
	if r.kills%4 == 0 { // and once more, during recovery
		r.Launch()
		time.Sleep(time.Duration(r.random.IntN(500)) * time.Millisecond)
		r.kill()
		r.kills++
	}
	r.Start()
}

// reload brings a broken configuration every other time.
func (r *run) reload() {
	defer r.disturb()()
	defer r.configure("")
	r.reloads++
	if r.reloads%2 == 0 {
		r.configure("  query: {max_rows: 0}")
	}
	// The Collector listens for signals only after it has said this.
	starts := func() int { return strings.Count(r.Log(), "Everything is ready") }
	r.Await("the last start's end", func() bool {
		log := r.Log()
		return strings.LastIndex(log, "Everything is ready") > strings.LastIndex(log, "The lake is open")
	})
	r.awaitProgress()
	before := starts()
	r.Signal(syscall.SIGHUP)
	r.Await("the reload", func() bool { return starts() > before })
	r.AwaitReady()
}

// backUpAndRestore replaces the last backup, and audits a restored copy that has no retention of its own.
func (r *run) backUpAndRestore() {
	lake := contents{began: time.Now()}
	r.Run("backup", r.backup)
	lake.ended = time.Now()
	restored := newCapped(r.t, append([]string{"--set", "extensions.maintenance.retention.max_age=0", "--set", "service.extensions=[lake, maintenance, control, query]"}, tarntest.WithLogin...)...)
	restored.Run("restore", r.backup)
	restored.Run("verify")
	restored.Start()
	lake.holdings = r.ledger.read(r.t, restored.Bearer(r.Token))
	restored.kill()
	require.NoError(r.t, os.RemoveAll(restored.DataDir))
	faults, _ := r.ledger.compare(lake)
	r.requireNone(faults, "a restored backup")
	r.backups++
}

// stayCalm samples one process that nothing disturbs, where a leak has time to show.
func (r *run) stayCalm(length time.Duration) []*gauge {
	gauges, notices, answers := r.gauges(), len(r.hook.All()), r.answers.Load()
	for began := time.Now(); time.Since(began) < length || len(gauges[0].samples) < 3; time.Sleep(min(length/100, time.Second)) {
		for _, g := range gauges {
			g.samples = append(g.samples, g.read())
		}
		r.requireUnderCap()
		r.auditIfDue()
	}
	r.Await("an alert and an answer", func() bool { return len(r.hook.All()) > notices && r.answers.Load() > answers })
	return gauges
}

// auditIfDue comes often enough to see nearly every request before it may expire.
func (r *run) auditIfDue() {
	if time.Since(r.lastAudit) > r.ledger.grace/2 {
		r.audit()
	}
}

func (r *run) audit() {
	r.requireNone(r.ledger.audit(r.t, r.Bearer(r.Token)), "the lake")
	r.requireUnderCap()
	r.lastAudit = time.Now()
	r.audits++
}

func (r *run) requireNone(faults []string, where string) {
	if len(faults) > 0 {
		r.t.Fatalf("%s differs from the ledger in %d requests, such as:\n%s", where, len(faults), strings.Join(faults[:min(len(faults), 10)], "\n"))
	}
}
