package main

import (
	"context"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/tools/bench/question"
	"github.com/tarnhq/tarn/internal/tools/bench/server"
	"github.com/tarnhq/tarn/internal/tools/bench/traffic"
)

// manySpans fills one lake in stages: a fifth of the rows, all of them, and twice as many.
func (b *bench) manySpans(ctx context.Context) error {
	most := b.rows
	if b.measures.has("growth") {
		most *= 2
	}
	load, err := b.newLoad(otlpdata.Traces, most)
	if err != nil {
		return err
	}
	if err := b.try(ctx, b.tarnSystem(), load, func(t *trial) error { return t.fillLake(ctx) }); err != nil || !b.measures.has("ingest") {
		return err
	}
	return b.try(ctx, server.Collector(b.tools), load, func(t *trial) error {
		spent, err := t.ingest(ctx, b.rows)
		if err == nil {
			b.record(spanSpeed, nop, spent.rowsPerCPUSecond())
		}
		return err
	})
}

func (t *trial) fillLake(ctx context.Context) (err error) {
	var first, last cost
	var small stage
	if t.measures.has("growth") {
		if first, err = t.grow(ctx, t.rows/5, smallLake); err != nil {
			return err
		}
		if small, err = t.setAside(ctx); err != nil {
			return err
		}
		defer t.discard(small.server)
	}
	second, err := t.ingest(ctx, t.rows)
	if err != nil {
		return err
	}
	t.record(spanSpeed, tarn, first.plus(second).rowsPerCPUSecond())
	if err := t.groupSpans(ctx); err != nil {
		return err
	}
	if t.measures.has("growth") {
		// Memory that those queries leave behind is not ingest's.
		if _, err := t.server.Restart(ctx); err != nil {
			return err
		}
		if last, err = t.grow(ctx, 2*t.rows, largeLake); err != nil {
			return err
		}
		if err := t.compareStages(ctx, small, stage{largeLake, t.server, t.subject()}); err != nil {
			return err
		}
	}
	t.record(spanMemory, tarn, max(first.peakMiB, second.peakMiB, last.peakMiB))
	return t.idle(ctx)
}

func (t *trial) groupSpans(ctx context.Context) (err error) {
	if !t.measures.has("queries") {
		return nil
	}
	kinds := []question.Kind{question.Promoted(t.subject())}
	var results [2][]question.Result
	for side, label := range []string{question.Tarn: tarn, question.Peer: overJSON} {
		if results[side], err = t.ask(ctx, kinds, question.Side(side), label); err != nil {
			return err
		}
	}
	return t.compare(kinds, results)
}

// idle watches a new process that has the whole lake, and nothing to do.
func (t *trial) idle(ctx context.Context) error {
	if !t.measures.has("idle") {
		return nil
	}
	if _, err := t.server.Restart(ctx); err != nil {
		return err
	}
	if err := traffic.Sleep(ctx, t.settle); err != nil {
		return err
	}
	length := t.window / 3
	spent, err := t.count(func() error { return traffic.Sleep(ctx, length) })
	if err == nil {
		t.record(idleMemory, tarn, spent.peakMiB)
		t.record(idleCPU, tarn, 100*spent.cpuSeconds/length.Seconds())
	}
	return err
}
