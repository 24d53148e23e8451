package importer

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// probe is how many samples a series has in its window once a request has been flushed.
type probe struct {
	series seriesKey
	count  int64
}

// expect notes what became of a request.
func (w *windowImport) expect(request *writeRequest, accepted int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rejected += request.samples - accepted
	if accepted > 0 {
		w.accepted = append(w.accepted, request.probes)
	}
}

// awaitFirst fails if the first samples cannot be found, since the next run would then repeat everything.
func (p *prometheusImport) awaitFirst(ctx context.Context) error {
	if p.confirmed {
		return nil
	}
	p.confirmed = true
	visible, err := p.last.await(ctx, 1)
	if visible || err != nil {
		return err
	}
	return fmt.Errorf("the samples were acknowledged, but do not show at %s; no processor may drop them or change their labels", p.lake.Endpoint)
}

// awaitLast lets a run that follows at once find all that this one has sent.
func (p *prometheusImport) awaitLast(ctx context.Context) error {
	if p.last == nil {
		return nil
	}
	visible, err := p.last.await(ctx, len(p.last.accepted))
	if !visible && err == nil {
		p.found.warn("some of the last samples were acknowledged, but do not show yet; another import could repeat them")
	}
	return err
}

// await reports whether so many of the window's requests show in the lake in time.
func (w *windowImport) await(ctx context.Context, requests int) (bool, error) {
	deadline := time.Now().Add(visibleWithin)
	for wait := 250 * time.Millisecond; ; wait = min(wait+wait/2, 5*time.Second) {
		now, err := w.lake.summarize(ctx, w.stored.window)
		if err != nil {
			return false, err
		}
		visible := w.countVisible(now) >= requests
		if visible || time.Now().After(deadline) {
			return visible, nil
		}
		if err := sleep(ctx, wait); err != nil {
			return false, err
		}
	}
}

// countVisible needs one series of each request, since a request is flushed whole. It is not known whose the rejected samples were.
func (w *windowImport) countVisible(now *windowSummary) (requests int) {
	holds := func(p probe) bool {
		count := now.series[p.series].count
		return count > w.stored.series[p.series].count && count >= p.count-int64(w.rejected)
	}
	for _, probes := range w.accepted {
		if slices.ContainsFunc(probes, holds) {
			requests++
		}
	}
	return requests
}
