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
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/base/printable"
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
	// confirmed says that the first samples of this run have been looked for in the lake.
	confirmed bool
	// last is the latest window in which anything was stored.
	last *windowImport

	mu    sync.Mutex // guards the rest while requests are in flight
	sent  tally
	found *findings
}

func (r *importRun) sendPrometheus(ctx context.Context, s *source, found *findings) (sent tally, readErr, sendErr error) {
	ctx, stop := catchSignals(ctx)
	defer stop()

	p := &prometheusImport{importRun: r, lake: storedSamples{r.options.Lake}, found: found}
	if err := p.checkOneLake(ctx); err != nil { // before the log is replayed, which can take minutes
		return sent, nil, err
	}
	p.directory, readErr = promdir.Open(ctx, s.prometheus)
	if readErr != nil && ctx.Err() != nil {
		return sent, nil, context.Cause(ctx)
	}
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

// catchSignals ends a context where a signal would end the process, so that the temporary directory goes.
func catchSignals(ctx context.Context) (_ context.Context, stop func()) {
	signals := []os.Signal{syscall.SIGTERM}
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup
			signals = append(signals, s)
		}
	}
	ctx, release := signal.NotifyContext(ctx, signals...)
	closedOutput := make(chan os.Signal, 1) // is no reason to stop
	signal.Notify(closedOutput, syscall.SIGPIPE)
	return ctx, func() {
		signal.Stop(closedOutput)
		release()
	}
}

// checkOneLake fails unless the lake that is asked is sent to. Otherwise samples would be left out that never arrived, or be repeated.
func (p *prometheusImport) checkOneLake(ctx context.Context) error {
	asked, err := p.lake.name(ctx)
	if err != nil {
		return err
	}
	sentTo, err := p.client.Lakes(ctx)
	switch {
	case err != nil:
		return err
	case len(sentTo) == 0:
		return fmt.Errorf("%s does not say in which lake it stores; set TARN_OTLP_HTTP to a Tarn that does so itself, and not to a gateway", p.options.Endpoint)
	case !slices.Contains(sentTo, asked):
		return fmt.Errorf("%s stores in %s, but %s reads %s; TARN_OTLP_HTTP and TARN_HTTP must be of one lake, and TARN_TOKEN and TARN_READ_TOKEN of one tenant",
			p.options.Endpoint, printable.String(strings.Join(sentTo, " and ")), p.lake.Endpoint, printable.String(asked))
	default:
		return nil
	}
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
	return p.awaitLast(ctx)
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
	w := &windowImport{prometheusImport: p, stored: stored, requests: requests}
	err = w.readAndSend(sending)
	if failure := requests.Wait(); failure != nil {
		return failure
	}
	if err != nil || len(w.accepted) == 0 {
		return err
	}
	p.last = w
	return p.awaitFirst(ctx)
}

// windowImport is the reading and sending of one window.
type windowImport struct {
	*prometheusImport
	stored   *windowSummary
	requests *errgroup.Group
	// accepted has the probes of each request of which something was stored. With rejected, it is guarded by mu.
	accepted [][]probe
	rejected int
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
	dropped, err := w.lake.dropStored(ctx, w.stored, group)
	if err != nil {
		return err
	}
	w.count(tally{points: dropped, repeats: dropped})
	request := newWriteRequest()
	for _, s := range group {
		key := keyOf(s.labels)
		count := w.stored.series[key].count
		for _, part := range s.parts {
			request.add(s.labels, part)
			if part.count() > 0 {
				count += int64(part.count())
				request.probes = append(request.probes, probe{key, count})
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
		w.expect(request, accepted)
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
