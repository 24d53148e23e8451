package alert

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/monitor/notify"
)

// Options configure a Service.
type Options struct {
	// Delay is how long telemetry is given to arrive before it is judged.
	Delay time.Duration
	// Timeout bounds one evaluation.
	Timeout      time.Duration
	BuiltInRules bool
	// SiteURL is where links lead. If it is empty, notices have none.
	SiteURL func() string
	Logger  *zap.Logger
	Metrics *meter.Registry
}

// Service is safe for concurrent use. All its state is in the database, so its methods work on any node.
// They act in the tenant of the context's caller, whose role in that tenant they do not check.
type Service struct {
	Rules    *documents.Collection[Rule]
	Channels *documents.Collection[notify.Channel]

	db          *store.Store
	data        *Data
	options     Options
	sender      *notify.Sender
	lanes       lanes
	wake        chan struct{}
	evaluations *meter.Counter
}

// New registers rules and channels as kinds of document. Nothing is evaluated or sent until Run.
func New(db *store.Store, docs *documents.Store, data *Data, options Options) (s *Service, err error) {
	s = &Service{db: db, data: data, options: options, lanes: newLanes(), wake: make(chan struct{}, 1)}
	rules := documents.Kind[Rule]{Name: "rule", Check: (*Rule).Check, Title: func(r Rule) string { return r.Name }}
	if options.BuiltInRules {
		rules.BuiltIn = builtIn
	}
	if s.Rules, err = documents.Register(docs, rules); err != nil {
		return nil, err
	}
	if s.Channels, err = documents.Register(docs, notify.Channels); err != nil {
		return nil, err
	}
	s.sender = notify.NewSender(db, s.Channels, options.Logger, options.Metrics)
	s.evaluations = options.Metrics.Counter("tarn_alert_evaluations_total", "Evaluations of rules, by result: ok, no_data or error.", "result")
	return s, nil
}

// Run evaluates and sends until ctx ends, and can then be called again. Of the processes that share a database,
// one at a time should run it. If two overlap, no transition is queued twice, but a notice may be sent twice.
func (s *Service) Run(ctx context.Context) {
	s.data.facts.startWatching()
	var parts sync.WaitGroup
	parts.Go(func() { s.sender.Run(ctx) })
	parts.Go(func() { s.evaluate(ctx) })
	parts.Wait()
}

// Wake says that a rule, a channel or a silence has changed. Without it, that is noticed within seconds.
func (s *Service) Wake() {
	signal(s.wake)
	s.sender.Wake()
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
