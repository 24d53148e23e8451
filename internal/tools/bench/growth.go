package main

import (
	"context"
	"os"
	"time"

	"github.com/tarnhq/tarn/internal/tools/bench/question"
	"github.com/tarnhq/tarn/internal/tools/bench/server"
	"github.com/tarnhq/tarn/internal/tools/bench/traffic"
)

// A stage is a lake as it was at one size.
type stage struct {
	label  string
	server *server.Server
	holds  question.Subject
}

// grow records the CPU of the rows that it adds.
func (t *trial) grow(ctx context.Context, rows int, label string) (cost, error) {
	spent, err := t.ingest(ctx, rows)
	if err == nil {
		t.record(growingCPU, label, 1e6/spent.rowsPerCPUSecond())
	}
	return spent, err
}

// setAside copies the lake for a server of its own, which it does not start.
func (t *trial) setAside(ctx context.Context) (stage, error) {
	if err := t.server.Stop(); err != nil {
		return stage{}, err
	}
	twin, err := server.New(t.server.System, t.dir)
	if err != nil {
		return stage{}, err
	}
	if err = os.CopyFS(twin.Dir, os.DirFS(t.server.Dir)); err == nil {
		_, err = t.server.Start(ctx)
	}
	if err != nil {
		t.discard(twin)
	}
	return stage{smallLake, twin, t.subject()}, err
}

// compareStages takes the measures that should not depend on the size of the lake.
func (t *trial) compareStages(ctx context.Context, small, large stage) error {
	stages := []stage{small, large}
	if err := t.timeStarts(ctx, stages); err != nil {
		return err
	}
	kinds := make([][]question.Kind, len(stages))
	for i, s := range stages {
		err := s.server.Settle(ctx, t.settle/4, time.Now())
		if err == nil {
			kinds[i], err = question.Growth(s.holds)
		}
		if err != nil {
			return err
		}
	}
	for k, kind := range kinds[0] {
		results, err := question.AskInTurn(ctx, question.Tarn,
			question.QuerySet{Kind: kind, Root: small.server.URL()}, question.QuerySet{Kind: kinds[1][k], Root: large.server.URL()})
		if err != nil {
			return err
		}
		for i, s := range stages {
			t.record(kind.Name, s.label, results[i].Milliseconds)
		}
	}
	return small.server.Stop()
}

func (t *trial) timeStarts(ctx context.Context, stages []stage) error {
	const turns = 5
	starts := make([][]time.Duration, len(stages))
	for range turns {
		for i, s := range stages {
			took, err := s.server.Restart(ctx)
			if err != nil {
				return err
			}
			starts[i] = append(starts[i], took)
		}
	}
	for i, s := range stages {
		t.record(growingStart, s.label, milliseconds(traffic.Quantile(starts[i], 0.5)))
	}
	return nil
}
