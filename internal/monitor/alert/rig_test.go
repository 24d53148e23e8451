package alert

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.yaml.in/yaml/v3"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/maintenance/schedule"
	"github.com/tarnhq/tarn/internal/monitor/notify"
	"github.com/tarnhq/tarn/internal/query/metrics"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

func fromYAML[T any](t *testing.T, text string) (value T) {
	t.Helper()
	var tree any
	require.NoError(t, yaml.Unmarshal([]byte("{name: A, "+text+"}"), &tree))
	encoded, err := json.Marshal(tree)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &value))
	return value
}

func compileYAML(t *testing.T, text string) *compiledRule {
	t.Helper()
	p, err := fromYAML[Rule](t, text).compile("main", "a")
	require.NoError(t, err)
	return p
}

// rig is a service over a real lake, whose rules are evaluated when the test asks.
type rig struct {
	*Service
	t    *testing.T
	ctx  context.Context
	lake *laketest.Maintained
}

func newRig(t *testing.T) *rig {
	return rigOver(t, laketest.NewMaintained(t, laketest.KeepEverything()))
}

func rigOver(t *testing.T, l *laketest.Maintained) *rig {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "control.sqlite"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	data := &Data{
		Lake: l.Lake.Lake, Writer: l.Writer, Engine: l.Engine(), Explorer: l.Explorer(), Quotas: &quota.Registry{},
		PromQL:      metrics.New(l.Lake.Lake, l.Engine(), metrics.DefaultLimits),
		Maintenance: func() (*schedule.Runner, error) { return l.Runner, nil },
	}
	keys, err := documents.KeySource{Directory: t.TempDir()}.Load(t.Context(), db)
	require.NoError(t, err)
	s, err := New(db, documents.NewStore(db, func() []string { return []string{"main", "other"} }).WithKeys(keys), data,
		Options{Timeout: time.Hour, BuiltInRules: true, SiteURL: func() string { return "https://tarn.example" }, Logger: zap.NewNop()})
	require.NoError(t, err)
	return &rig{s, t, access.With(t.Context(), access.Local()), l}
}

func (r *rig) runnerOf(p *compiledRule) *ruleRunner {
	return &ruleRunner{Service: r.Service, rule: p, version: digest(p.Rule)}
}

func (r *rig) evaluate(p *compiledRule, now time.Time) ruleState {
	r.t.Helper()
	after, err := r.runnerOf(p).evaluateAt(r.ctx, now)
	require.NoError(r.t, err)
	return after
}

// addChannel makes one that nothing is sent to, since the test reads the outbox.
func (r *rig) addChannel(id, text string) {
	_, err := r.Channels.Put(r.ctx, id, 0, fromYAML[notify.Channel](r.t, "url: 'http://"+tarntest.FreeAddress()+"', "+text))
	require.NoError(r.t, err)
}

func (r *rig) queued(channel string) (notices []notify.Notice) {
	all, err := r.Deliveries(r.ctx, channel)
	require.NoError(r.t, err)
	for _, d := range slices.Backward(all) {
		notices = append(notices, d.Notice)
	}
	return notices
}

func (r *rig) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) save(id, text string) {
	r.t.Helper()
	current, _ := r.Rules.Get(r.ctx, id) // a new rule has the version 0
	_, err := r.Rules.Put(r.ctx, id, current.Version, fromYAML[Rule](r.t, text))
	require.NoError(r.t, err)
	r.Wake()
}

func (r *rig) status(id string) RuleStatus {
	situation, err := r.Situation(r.ctx)
	require.NoError(r.t, err)
	return situation.Rules[slices.IndexFunc(situation.Rules, func(s RuleStatus) bool { return s.ID == id })]
}

func (r *rig) await(id string, state State) {
	r.t.Helper()
	require.Eventually(r.t, func() bool { return r.status(id).State == state }, tarntest.WaitTimeout, 5*time.Millisecond, "%s is not %s", id, state)
}
