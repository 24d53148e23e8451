package main

import (
	"context"
	"time"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/tools/bench/question"
	"github.com/tarnhq/tarn/internal/tools/bench/replay"
	"github.com/tarnhq/tarn/internal/tools/bench/server"
)

// A comparison gives one load and the same questions to Tarn and to a store that specialises in its signal.
type comparison struct {
	signal    otlpdata.Signal
	rows      int
	peer      server.System
	questions func(question.Subject) ([]question.Kind, error)
	storeMeasures
}

func (b *bench) tarnSystem() server.System { return server.Tarn(b.tarn, b.tarnArgs) }

func (b *bench) againstJaeger(ctx context.Context) error {
	return b.hold(ctx, comparison{otlpdata.Traces, b.jaegerRows, server.Jaeger(b.tools), question.Traces, jaegerSpans})
}

func (b *bench) againstVictoriaLogs(ctx context.Context) error {
	return b.hold(ctx, comparison{otlpdata.Logs, b.rows, server.VictoriaLogs(b.tools), question.Logs, logs})
}

// fromPods has a fifth of the rows, since they come in over fifty times as many requests.
func (b *bench) fromPods(ctx context.Context) error {
	input, err := replay.ReadInput(b.captures, otlpdata.Logs)
	if err != nil {
		return err
	}
	unsized, err := replay.NewOfPods(input)
	if err != nil {
		return err
	}
	note(&b.inputs, unsized.String())
	c := comparison{otlpdata.Logs, b.rows / 5, server.VictoriaLogs(b.tools), nil, podLogs}
	return b.holdLoad(ctx, c, unsized.Sized(c.rows, time.Now()))
}

func (b *bench) againstVictoriaMetrics(ctx context.Context) error {
	return b.hold(ctx, comparison{otlpdata.Metrics, max(b.rows, question.LeastPoints), server.VictoriaMetrics(b.tools), question.Points, points})
}

func (b *bench) hold(ctx context.Context, c comparison) error {
	load, err := b.newLoad(c.signal, c.rows)
	if err != nil {
		return err
	}
	return b.holdLoad(ctx, c, load)
}

func (b *bench) holdLoad(ctx context.Context, c comparison, load *replay.Load) (err error) {
	var kinds []question.Kind
	if c.questions != nil && b.measures.has("queries") {
		if kinds, err = c.questions(question.Subject{Load: load, Requests: load.Requests(), Timed: b.questions}); err != nil {
			return err
		}
	}
	var results [2][]question.Result
	for side, system := range []server.System{question.Tarn: b.tarnSystem(), question.Peer: c.peer} {
		err := b.try(ctx, system, load, func(t *trial) (err error) {
			results[side], err = t.compete(ctx, c, kinds, question.Side(side))
			return err
		})
		if err != nil {
			return err
		}
	}
	return b.compare(kinds, results)
}

// compare has nothing to do if only one side was run.
func (b *bench) compare(kinds []question.Kind, results [2][]question.Result) error {
	for i := range min(len(results[question.Tarn]), len(results[question.Peer])) {
		if err := kinds[i].Compare(results[question.Tarn][i], results[question.Peer][i]); err != nil {
			return err
		}
		b.say("  %s: the answers agree", kinds[i].Name)
	}
	return nil
}

// compete asks its questions of the store as it has settled, before any compaction is forced.
func (t *trial) compete(ctx context.Context, c comparison, kinds []question.Kind, side question.Side) ([]question.Result, error) {
	name := t.server.Name
	spent, err := t.ingest(ctx, c.rows)
	if err != nil {
		return nil, err
	}
	t.record(c.speed, name, spent.rowsPerCPUSecond())
	t.record(c.memory, name, spent.peakMiB)
	if err := t.recordDisk(c.settledDisk); err != nil {
		return nil, err
	}
	results, err := t.ask(ctx, kinds, side, name)
	if err != nil {
		return nil, err
	}
	if c.meanOfQueries != "" && len(results) > 0 {
		var times []float64
		for _, result := range results {
			times = append(times, result.Milliseconds)
		}
		t.record(c.meanOfQueries, name, question.GeometricMean(times))
	}
	if !t.measures.has("disk") {
		return results, nil
	}
	if err := t.server.Compact(ctx); err != nil {
		return nil, err
	}
	if err := t.checkAndStop(ctx); err != nil {
		return nil, err
	}
	return results, t.recordDisk(c.disk)
}
