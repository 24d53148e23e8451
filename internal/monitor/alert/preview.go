package alert

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/timeparse"
	"github.com/tarnhq/tarn/internal/control/access"
)

const (
	// A preview has at most previewSteps evaluations, or previewQueries where each needs a query of its own.
	previewSteps    = 360
	previewQueries  = 60
	previewSeries   = 20
	previewEpisodes = 200
	maxPreviewRange = 31 * 24 * time.Hour
)

// PreviewRequest asks when a rule would have fired.
type PreviewRequest struct {
	Rule Rule   `json:"rule"`
	From string `json:"from,omitempty" doc:"RFC 3339, or as in now-6h. By default an hour before the end"`
	To   string `json:"to,omitempty" doc:"By default now"`
}

// Preview is a rule's past, by the data as it is now.
type Preview struct {
	Times       []time.Time     `json:"times" doc:"Of the evaluations. A rule about the lake, or SQL without $__from or $__to, has only the present"`
	StepSeconds float64         `json:"step_seconds"`
	Coarse      bool            `json:"coarse" doc:"The step is longer than the rule's interval, so short episodes may be missing"`
	Unit        Unit            `json:"unit" enum:"number,ratio,per_second,nanoseconds"`
	Threshold   *float64        `json:"threshold,omitempty"`
	Series      []PreviewSeries `json:"series" doc:"The 20 groups with the worst values"`
	Groups      int             `json:"groups"`
	Episodes    []Episode       `json:"episodes" doc:"The first 200"`
	Fired       int             `json:"fired" doc:"How many episodes there are"`
}

// PreviewSeries is one group's values.
type PreviewSeries struct {
	Labels map[string]string `json:"labels"`
	Values []*float64        `json:"values"`

	worst float64
}

// Episode is a time during which an alert would have fired.
type Episode struct {
	Labels  map[string]string `json:"labels"`
	From    time.Time         `json:"from"`
	To      time.Time         `json:"to,omitzero" required:"false" doc:"Absent if it would still be firing"`
	Summary string            `json:"summary" doc:"When it began"`
}

// Preview runs the state machine of the evaluations over the past. It stores and sends nothing.
func (s *Service) Preview(ctx context.Context, request PreviewRequest) (Preview, error) {
	p, err := request.Rule.compile(access.TenantOf(ctx), "preview")
	if err != nil {
		return Preview{}, err
	}
	if p.AboutServer() && !seesServer(ctx) {
		return Preview{}, access.From(ctx).Check(access.ViewAll)
	}
	times, step, err := p.previewTimes(request, time.Now().Add(-s.options.Delay))
	if err != nil {
		return Preview{}, err
	}
	if len(times) == 1 {
		p.holdFor = 0
	}
	p.isPreview = true
	readings, err := p.source.read(ctx, s.data, p, times)
	if err != nil {
		return Preview{}, s.previewFailure(ctx, p, err)
	}
	preview, err := p.replay(slices.CompactFunc(readings, func(a, b reading) bool { return a.at.Equal(b.at) }))
	preview.StepSeconds = step.Seconds()
	preview.Coarse = len(times) > 1 && step > p.shortestStep()
	return preview, err
}

// previewFailure logs an error that is not the rule's own, and hides all of it from the caller but that it is an outage.
func (s *Service) previewFailure(ctx context.Context, p *compiledRule, err error) error {
	failure, isOwn := explain(err, s.options.Timeout)
	switch {
	case isOwn:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	}
	s.options.Logger.Warn("A rule could not be previewed.", zap.String("tenant", p.tenant), zap.String("rule", p.id), zap.Error(err))
	if errs.KindOf(err) == errs.TryAgain {
		return errs.TryAgain.Errorf("%s", failure)
	}
	return errs.Internal.Errorf("%s", failure)
}

func (p *compiledRule) shortestStep() time.Duration {
	if p.Query.Type == "service" {
		return max(p.every, time.Minute)
	}
	return p.every
}

func (p *compiledRule) previewTimes(request PreviewRequest, latest time.Time) (times []time.Time, step time.Duration, err error) {
	now := time.Now()
	to, err := timeparse.ParseMoment(cmp.Or(request.To, "now"), now)
	if err != nil {
		return nil, 0, errs.BadInput.Errorf("to: %v", err)
	}
	from, err := timeparse.ParseMoment(cmp.Or(request.From, to.Add(-time.Hour).Format(time.RFC3339)), now)
	switch {
	case err != nil:
		return nil, 0, errs.BadInput.Errorf("from: %v", err)
	case !from.Before(to) || !from.Before(now) || from.Unix() < 0 || to.Sub(from) > maxPreviewRange:
		return nil, 0, errs.BadInput.Errorf("from: it must be in the past, and before the end by at most %s", formatDuration(maxPreviewRange))
	case p.Query.Type == "lake" || p.Query.Type == "sql" && p.sqlAt(to) == p.Query.Expression:
		return []time.Time{now.UTC().Truncate(time.Second)}, p.every, nil
	}
	if to.After(latest) {
		to = latest
	}
	most := time.Duration(previewQueries)
	if p.counts() || p.Query.Type == "service" || p.Query.Type == "promql" {
		most = previewSteps
	}
	// The step is the least multiple of the shortest one that gives no more than that many evaluations.
	shortest := p.shortestStep()
	step = shortest * max(1, (to.Sub(from)/most+shortest-1)/shortest)
	for at := floor(to, step); len(times) == 0 || at.After(from); at = at.Add(-step) {
		times = append(times, at)
	}
	slices.Reverse(times)
	return times, step, nil
}

func (p *compiledRule) replay(readings []reading) (Preview, error) {
	preview := Preview{Unit: p.unit, Episodes: []Episode{}}
	if p.Op != Exists {
		preview.Threshold = &p.threshold
	}
	var state ruleState
	open := map[string]int{}
	for _, r := range readings {
		var transitions []transition
		state, transitions = p.advance(state, r)
		if state.Health == Error {
			return preview, errs.BadInput.Errorf("%s", state.Failure)
		}
		preview.Times = append(preview.Times, r.at)
		for _, c := range transitions {
			index, listed := open[c.ID]
			if c.State == Firing {
				preview.Fired++
				if preview.Fired <= previewEpisodes {
					open[c.ID] = len(preview.Episodes)
					preview.Episodes = append(preview.Episodes, Episode{Labels: c.Labels, From: c.Since, Summary: c.Summary})
				}
			} else if listed && c.State == Resolved {
				preview.Episodes[index].To = c.Since
				delete(open, c.ID)
			}
		}
	}
	preview.Series, preview.Groups = p.worstSeries(readings)
	return preview, nil
}

func (p *compiledRule) worstSeries(readings []reading) (worst []PreviewSeries, groups int) {
	all := map[string]PreviewSeries{}
	for _, r := range readings {
		for _, s := range r.samples {
			id := digest(s.labels)
			badness := p.Op.badness(s.value)
			known, found := all[id]
			if !found || badness > known.worst {
				all[id] = PreviewSeries{Labels: s.labels, worst: badness}
			}
		}
	}
	ids := slices.SortedFunc(maps.Keys(all), func(a, b string) int { return cmp.Or(cmp.Compare(all[b].worst, all[a].worst), cmp.Compare(a, b)) })
	ids = ids[:min(len(ids), previewSeries)]
	worst = []PreviewSeries{}
	for _, id := range ids {
		worst = append(worst, PreviewSeries{Labels: p.labelsOf(all[id].Labels), Values: make([]*float64, len(readings))})
	}
	for i, r := range readings {
		for _, s := range r.samples {
			if rank := slices.Index(ids, digest(s.labels)); rank >= 0 {
				worst[rank].Values[i] = &s.value
			}
		}
	}
	return worst, len(all)
}
