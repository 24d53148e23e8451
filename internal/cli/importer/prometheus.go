package importer

// A Prometheus directory is sent by remote write, a window of time after another. No cursor is kept, since Prometheus rewrites
// its blocks between two runs, and since it may have sent some of the same samples itself. Instead the lake is asked,
// at one snapshot for each window, which samples it has, and only the others are sent.
//
// That misses a request which an interrupted run has sent, and which is not flushed yet. But where requests begin and end
// depends on the directory alone, so such a request is made again exactly, and the server knows it for a retry.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/otlp/otlpsend"
	"github.com/tarnhq/tarn/internal/otlp/promdir"
)

const (
	// windowMillis is the length of Prometheus's first blocks, so no window cuts its chunks.
	windowMillis = 2 * 60 * 60 * 1000
	// The lake is asked about the series of one group at once, and they are then sent in requests. Weight is about the server's memory.
	groupWeight, groupSeries = 128 << 20, 2000
	requestWeight            = 4 << 20
	requestsAtOnce           = 4
	// settleTime lets a sample that Prometheus has just taken be sent by its own remote write, and be flushed. Then the next
	// run also has no doubt about this one's newest window, whose requests it would not make again.
	settleTime = 15 * time.Second
	// visibleWithin bounds the wait for what was sent to show in the lake.
	visibleWithin = 2 * time.Minute
)

// prometheusImport is the import of one directory.
type prometheusImport struct {
	*importRun
	lake      storedSamples
	directory *promdir.Directory
	opened    time.Time
	// confirmed says that what this run sent has been seen in the lake that it asks.
	confirmed bool

	mu    sync.Mutex // guards the rest while requests are in flight
	sent  tally
	found *findings
}

func (r *importRun) sendPrometheus(ctx context.Context, s *source, found *findings) (sent tally, readErr, sendErr error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM) // so that the temporary directory goes
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal does not wait

	p := &prometheusImport{importRun: r, lake: storedSamples{r.options.Lake}, found: found}
	if _, err := p.lake.summarize(ctx, intervals.Span{}); err != nil { // before the log is replayed, which can take minutes
		return sent, nil, err
	}
	p.directory, readErr = promdir.Open(s.prometheus)
	if readErr != nil {
		return sent, readErr, nil
	}
	defer p.directory.Close()
	p.opened = time.Now()

	for _, damage := range p.directory.Damage {
		p.leaveOut(0, errors.New(damage))
	}
	sendErr = p.sendWindows(ctx, s.name)
	r.repeats = p.sent.repeats
	return p.sent, nil, sendErr
}

// leaveOut reports samples that cannot be read or stored, with their number if that is known. They cost no others.
func (p *prometheusImport) leaveOut(samples int, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.found.rejectedRecords += samples
	p.found.tell(cause)
}

func (p *prometheusImport) sendWindows(ctx context.Context, name string) error {
	windows := windowsOf(p.directory.Times())
	p.console.startSteps("sending "+name, len(windows))
	defer p.console.endProgress()
	for _, window := range windows {
		if err := p.settle(ctx, window); err != nil {
			return err
		}
		if err := p.sendWindow(ctx, window); err != nil {
			return err
		}
		end := time.UnixMilli(window.To + 1).UTC().Format(time.RFC3339)
		p.console.step("%s: %s samples up to %s", name, humanize.Comma(int64(p.sent.points)), end)
	}
	return nil
}

// windowsOf returns, in order, the windows that some span touches.
func windowsOf(spans []intervals.Span) (windows []intervals.Span) {
	var starts []int64
	for _, span := range spans {
		first := span.From - (span.From%windowMillis+windowMillis)%windowMillis
		for from := first; from <= span.To; from += windowMillis {
			starts = append(starts, from)
		}
	}
	slices.Sort(starts)
	for _, from := range slices.Compact(starts) {
		windows = append(windows, intervals.Span{From: from, To: from + windowMillis - 1})
	}
	return windows
}

// settle waits before a window to which Prometheus may still have been adding.
func (p *prometheusImport) settle(ctx context.Context, window intervals.Span) error {
	recent := intervals.Span{From: p.opened.Add(-time.Minute).UnixMilli(), To: p.opened.UnixMilli()}
	if !window.Overlaps(recent) || !slices.ContainsFunc(p.directory.Times(), recent.Overlaps) {
		return nil
	}
	return sleep(ctx, time.Until(p.opened.Add(settleTime)))
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(length):
		return nil
	}
}

func (p *prometheusImport) sendWindow(ctx context.Context, window intervals.Span) error {
	stored, err := p.lake.summarize(ctx, window)
	if err != nil {
		return err
	}
	requests, sending := errgroup.WithContext(ctx)
	requests.SetLimit(requestsAtOnce)
	w := windowImport{prometheusImport: p, stored: stored, requests: requests}
	rejected := p.found.rejectedRecords
	err = w.readAndSend(sending)
	if failure := requests.Wait(); failure != nil {
		return failure
	}
	if err != nil || p.confirmed || len(w.probes) == 0 || p.found.rejectedRecords > rejected {
		return err
	}
	p.confirmed = true
	return p.awaitVisible(ctx, stored, w.probes)
}

// awaitVisible fails if the lake that is asked is not the one that is sent to, since the next run would then repeat everything.
func (p *prometheusImport) awaitVisible(ctx context.Context, before *windowSummary, probes []seriesKey) error {
	deadline := time.Now().Add(visibleWithin)
	for wait := 250 * time.Millisecond; time.Now().Before(deadline); wait += wait / 2 {
		if err := sleep(ctx, wait); err != nil {
			return err
		}
		after, err := p.lake.summarize(ctx, before.window)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(probes, func(key seriesKey) bool { return after.series[key].count > before.series[key].count }) {
			return nil
		}
	}
	return fmt.Errorf("the samples were acknowledged, but do not show at %s; it must serve the same lake and tenant, and no processor may change their labels", p.lake.Endpoint)
}

// windowImport is the reading and sending of one window.
type windowImport struct {
	*prometheusImport
	stored   *windowSummary
	requests *errgroup.Group
	// probes are some of the series that had samples to send.
	probes []seriesKey
}

func (w *windowImport) readAndSend(ctx context.Context) error {
	var group []*series
	var weight int
	var iterator chunkenc.Iterator
	var sendErr error
	err := w.directory.Each(ctx, w.stored.window, func(from storage.Series) error {
		iterator = from.Iterator(iterator)
		s, err := readSeries(withLabels(from.Labels(), w.options.Labels), iterator)
		if err != nil {
			w.leaveOut(0, fmt.Errorf("%s %s: %w", s.labels, describeWindow(w.stored.window), err))
		}
		group = append(group, s)
		weight += s.weight()
		if weight >= groupWeight || len(group) == groupSeries {
			sendErr = w.sendGroup(ctx, group)
			group, weight = nil, 0
		}
		return sendErr
	})
	if sendErr != nil || ctx.Err() != nil {
		return cmp.Or(sendErr, context.Cause(ctx))
	}
	if err != nil {
		w.leaveOut(0, fmt.Errorf("some series %s: %w", describeWindow(w.stored.window), err))
	}
	return w.sendGroup(ctx, group)
}

func describeWindow(window intervals.Span) string {
	return "in the two hours from " + time.UnixMilli(window.From).UTC().Format(time.RFC3339)
}

// withLabels adds those that a series lacks, as Prometheus adds its external labels.
func withLabels(own labels.Labels, more map[string]string) labels.Labels {
	if len(more) == 0 {
		return own
	}
	all := labels.NewBuilder(own)
	for name, value := range more {
		if !own.Has(name) {
			all.Set(name, value)
		}
	}
	return all.Labels()
}

func (w *windowImport) sendGroup(ctx context.Context, group []*series) error {
	const mostProbes = 1000
	dropped, err := w.lake.dropStored(ctx, w.stored, group)
	if err != nil {
		return err
	}
	w.count(tally{points: dropped, repeats: dropped})
	request := newWriteRequest()
	for _, s := range group {
		for _, part := range s.parts {
			request.add(s.labels, part)
			if part.count() > 0 && len(w.probes) < mostProbes {
				w.probes = append(w.probes, keyOf(s.labels))
			}
			if request.weight >= requestWeight {
				w.send(ctx, request)
				request = newWriteRequest()
			}
		}
	}
	w.send(ctx, request)
	return context.Cause(ctx)
}

func (w *windowImport) send(ctx context.Context, request *writeRequest) {
	if request.samples == 0 || ctx.Err() != nil {
		return
	}
	w.requests.Go(func() error {
		body, err := request.marshal()
		if err != nil {
			return err
		}
		repeat, err := w.client.RemoteWrite(ctx, body, request.samples)
		accepted := request.samples
		if err != nil {
			accepted = otlpsend.Accepted(err)
		}
		w.count(tally{points: accepted})
		if repeat {
			w.count(tally{repeats: accepted})
		}
		if rejected := otlpsend.Rejected(err); rejected > 0 {
			w.leaveOut(rejected, err)
			return nil
		}
		return err
	})
}

func (p *prometheusImport) count(more tally) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sent.merge(more)
}
