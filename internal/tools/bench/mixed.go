package main

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/tools/bench/question"
	"github.com/tarnhq/tarn/internal/tools/bench/replay"
	"github.com/tarnhq/tarn/internal/tools/bench/server"
	"github.com/tarnhq/tarn/internal/tools/bench/traffic"
)

const dashboardQueriesPerSecond = 5

// mixed finds the rate at which Tarn takes spans, and then tries that with queries, and half of it.
func (b *bench) mixed(ctx context.Context) error {
	rows := max(1, b.rows/4)
	load, err := b.newLoad(otlpdata.Traces, rows)
	if err != nil {
		return err
	}
	var fullRate float64
	err = b.tryWarm(ctx, b.tarnSystem(), load, func(t *trial) error {
		delivered, err := t.send(ctx, rows, 0)
		fullRate = float64(delivered.Rows) / delivered.Elapsed.Seconds()
		return err
	})
	if err != nil || !b.servers.has(tarn) {
		return err
	}
	b.record(dashboardSpeed, ingestAlone, fullRate)
	if b.measures.has("dashboards") {
		if err := b.tryWarm(ctx, b.tarnSystem(), load, func(t *trial) error { return t.ingestUnderDashboards(ctx, rows) }); err != nil {
			return err
		}
	}
	if !b.measures.has("latency") {
		return nil
	}
	return b.acknowledgements(ctx, fullRate/2)
}

// tryWarm lets Tarn open its rollups first, which it does just after it is ready. Until then it refuses an overview.
func (b *bench) tryWarm(ctx context.Context, system server.System, load *replay.Load, work func(*trial) error) error {
	return b.try(ctx, system, load, func(t *trial) error {
		if err := t.server.Settle(ctx, b.settle/10, time.Now()); err != nil {
			return err
		}
		return work(t)
	})
}

// ingestUnderDashboards asks on time, whether or not earlier queries are answered. Its clock runs
// until the last is, so that making them wait gains nothing.
func (t *trial) ingestUnderDashboards(ctx context.Context, rows int) error {
	panel := question.Dashboard(t.subject())
	began := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	sent := make(chan struct{})
	group.Go(func() error {
		defer close(sent)
		_, err := t.send(ctx, rows, 0)
		return err
	})
	var mutex sync.Mutex
	var latencies []time.Duration
	ticker := time.NewTicker(time.Second / dashboardQueriesPerSecond)
	defer ticker.Stop()
	for number, sending := 0, true; sending; number++ {
		group.Go(func() error {
			_, took, err := panel(number, t.sender.Sent()).Ask(ctx, t.server.URL())
			mutex.Lock()
			defer mutex.Unlock()
			latencies = append(latencies, took)
			return err
		})
		select {
		case <-sent:
			sending = false
		case <-ticker.C:
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	t.record(dashboardSpeed, tarn, float64(t.rowsSent())/time.Since(began).Seconds())
	t.record(dashboardLatency, tarn, milliseconds(traffic.Quantile(latencies, 0.9)))
	return nil
}

func (b *bench) acknowledgements(ctx context.Context, rowsPerSecond float64) error {
	// One in a hundred of the capture's requests has thousands of spans, and decoding those can hide all else.
	const warmUpShare, smallRequest = 10, 1000
	rows := max(1, int(rowsPerSecond*b.window.Seconds()/2))
	load, err := b.newLoad(otlpdata.Traces, rows)
	if err != nil {
		return err
	}
	for _, system := range []server.System{b.tarnSystem(), server.Collector(b.tools)} {
		err := b.tryWarm(ctx, system, load, func(t *trial) error {
			delivered, err := t.send(ctx, rows, rowsPerSecond)
			if err != nil {
				return err
			}
			var warm, small []time.Duration
			for number := len(delivered.Latencies) / warmUpShare; number < len(delivered.Latencies); number++ {
				warm = append(warm, delivered.Latencies[number])
				if load.Rows(number+1)-load.Rows(number) < smallRequest {
					small = append(small, delivered.Latencies[number])
				}
			}
			if len(small) > 0 {
				b.record(smallAckP99, system.Name, milliseconds(traffic.Quantile(small, 0.99)))
			}
			b.record(ackP50, system.Name, milliseconds(traffic.Quantile(warm, 0.5)))
			b.record(ackP99, system.Name, milliseconds(traffic.Quantile(warm, 0.99)))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
