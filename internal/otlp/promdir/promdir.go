// Package promdir reads a Prometheus data directory or snapshot, which Prometheus may be writing, and changes nothing in it.
//
// Prometheus's own read-only mode makes hard links, which a read-only mount or another user's files forbid, and fails on
// a log whose last record is being written. So this makes a temporary directory of symbolic links, and opens that as
// Prometheus would after a crash. Whatever that mends or deletes is a link.
package promdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb"
	"github.com/prometheus/prometheus/tsdb/wlog"

	"github.com/tarnhq/tarn/internal/base/intervals"
)

// Directory is the samples that a directory had when it was opened. It must be closed.
type Directory struct {
	// Damage describes what could not be read, and is left out.
	Damage []string

	db   *tsdb.DB
	path string
}

// Open replays the directory's log, which takes about the time and memory that a start of Prometheus takes.
// If ctx ends, it gives up within one segment of the log.
func Open(ctx context.Context, path string) (d *Directory, err error) {
	const attempts = 3
	for range attempts {
		d, err = open(ctx, path)
		if !errors.Is(err, fs.ErrNotExist) { // or else a compaction has removed something meanwhile
			break
		}
	}
	return d, err
}

func open(ctx context.Context, source string) (*Directory, error) {
	path, err := os.MkdirTemp("", "tarn-import-")
	if err != nil {
		return nil, err
	}
	d := &Directory{path: path}
	links, err := mirror(source, path)
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}

	options := tsdb.DefaultOptions()
	options.RetentionDuration = 0
	options.BlockReloadInterval = math.MaxInt64 // which also starts compactions
	options.NoLockfile = true
	options.SeriesLifecycleCallback = seriesGate{ctx.Err}
	damage := damageLog{lines: links.damage}
	stop := hideLogsAfter(ctx, path)
	d.db, err = tsdb.Open(path, slog.New(&damage), nil, options, nil)
	stop()
	if ctx.Err() != nil {
		return nil, errors.Join(context.Cause(ctx), d.Close())
	}
	d.Damage = damage.take()
	if err != nil || len(d.Damage) > 0 {
		err = errors.Join(err, links.check())
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Close removes the temporary directory.
func (d *Directory) Close() (err error) {
	if d.db != nil {
		err = d.db.Close()
	}
	return errors.Join(err, os.RemoveAll(d.path))
}

// Times has a span for each block and for the log, in Unix milliseconds. They may overlap.
func (d *Directory) Times() []intervals.Span {
	head := d.db.Head()
	spans := []intervals.Span{{From: head.MinTime(), To: head.MaxTime()}, {From: head.MinOOOTime(), To: head.MaxOOOTime()}}
	for _, block := range d.db.Blocks() {
		spans = append(spans, intervals.Span{From: block.MinTime(), To: block.MaxTime() - 1})
	}
	return slices.DeleteFunc(spans, func(s intervals.Span) bool { return s.From > s.To })
}

// Each visits the series that have samples in a span, in the order of their labels, with those samples alone.
func (d *Directory) Each(ctx context.Context, within intervals.Span, visit func(storage.Series) error) error {
	querier, err := d.db.Querier(within.From, within.To)
	if err != nil {
		return err
	}
	defer querier.Close()
	all := querier.Select(ctx, true, nil, labels.MustNewMatcher(labels.MatchEqual, "", ""))
	for all.Next() {
		if err := visit(all.At()); err != nil {
			return err
		}
	}
	return all.Err()
}

// damageLog keeps what Prometheus's storage only logs: that it has skipped a block, or cut a log short.
type damageLog struct {
	mu    sync.Mutex
	lines []string
}

func (l *damageLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (l *damageLog) WithAttrs([]slog.Attr) slog.Handler               { return l }
func (l *damageLog) WithGroup(string) slog.Handler                    { return l }

func (l *damageLog) Handle(_ context.Context, entry slog.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for attribute := range entry.Attrs {
		cause, isError := attribute.Value.Any().(error)
		if corruption, found := errors.AsType[*wlog.CorruptionErr](cause); found {
			l.lines = append(l.lines, fmt.Sprintf("the log cannot be read past byte %d of its segment %d: %v", corruption.Offset, corruption.Segment, corruption.Err))
		} else if isError && entry.Level >= slog.LevelError {
			l.lines = append(l.lines, fmt.Sprintf("%s: %v", entry.Message, cause))
		}
	}
	return nil
}

func (l *damageLog) take() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.lines)
}
