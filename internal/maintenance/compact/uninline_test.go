package compact_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/maintenance/compact"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/layout"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// interrupted is a lake that runs a function in the middle of a merge: as it reads a slice, and as it encodes.
type interrupted struct {
	*laketest.Lake
	t                           *testing.T
	whileReading, whileEncoding func()
	// sent counts the rows of each flush, by service.
	sent map[string]int
}

// withInlinedRows has a slice of logs on each of two days.
func withInlinedRows(t *testing.T) *interrupted {
	l := &interrupted{Lake: laketest.New(t), t: t, whileReading: func() {}, whileEncoding: func() {}, sent: map[string]int{}}
	l.flushFewRows(0)
	l.flushFewRows(1)
	require.Equal(t, 2, l.slices())
	return l
}

func (l *interrupted) ReadSlice(ctx context.Context, table catalog.Table, slice catalog.Slice, batch *rows.Batch) error {
	l.whileReading()
	return l.Lake.ReadSlice(ctx, table, slice, batch)
}

func (l *interrupted) WriteFile(ctx context.Context, table catalog.Table, extent datafile.Extent, write func(*layout.Writer) error) (catalog.NewFile, error) {
	return l.Lake.WriteFile(ctx, table, extent, func(w *layout.Writer) error {
		l.whileEncoding()
		return write(w)
	})
}

// requireOpenGate fails, where a flush would hang, if its own goroutine holds the gate.
func (l *interrupted) requireOpenGate() {
	ctx, cancel := context.WithTimeout(l.t.Context(), 10*time.Second)
	defer cancel()
	require.NoError(l.t, l.Update(ctx, "test", func(*catalog.Tx) error { return nil }), "the gate is held")
}

func (l *interrupted) flushFewRows(day int) {
	l.requireOpenGate()
	service := fmt.Sprint("flush ", len(l.sent))
	l.sent[service] = 3
	l.Add(telemetrytest.NamedLogs(service, 3, telemetrytest.Epoch.AddDate(0, 0, day)))
}

func (l *interrupted) logs() catalog.Table {
	table, _, err := l.Lake.Lake.Table(l.t.Context(), schema.DefaultTenant, schema.Logs.Table)
	require.NoError(l.t, err)
	return table
}

func (l *interrupted) slices() int {
	_, slices := l.Live(schema.Logs.Table)
	return len(slices)
}

func (l *interrupted) uninline(ctx context.Context) error {
	return (&compact.Compactor{Lake: l}).Uninline(ctx, l.logs())
}

func (l *interrupted) requireAllInFiles() {
	l.t.Helper()
	require.Zero(l.t, l.slices())
	require.Equal(l.t, l.sent, laketest.CountByService(l.Read(schema.Logs.Table)))
	require.Empty(l.t, l.Unsettled())
}

func (l *interrupted) requireInliningWorks() {
	l.t.Helper()
	before := l.slices()
	l.flushFewRows(0)
	require.Equal(l.t, before+1, l.slices())
}

func TestUninlineLeavesTheGateOpenAndEndsUnderSteadyIngest(t *testing.T) {
	t.Parallel()
	l := withInlinedRows(t)
	l.whileReading = func() { l.flushFewRows(0) }
	l.whileEncoding = func() { l.flushFewRows(1) }
	require.NoError(t, l.uninline(t.Context()))
	require.Len(t, l.sent, 2+4, "a flush came during each read and each encoding, and there was one round")
	l.requireAllInFiles()
	l.requireInliningWorks()
}

func TestUninlineTakesAFlushThatMissedThePause(t *testing.T) {
	t.Parallel()
	l := withInlinedRows(t)
	l.whileEncoding = func() {
		l.whileEncoding = func() {}
		require.NoError(t, l.ResumeInlining(t.Context(), "test"))
		l.requireInliningWorks()
		require.NoError(t, l.PauseInlining(t.Context(), "test", l.logs()))
	}
	require.NoError(t, l.uninline(t.Context()))
	require.Len(t, l.sent, 3)
	l.requireAllInFiles()
}

func TestUninlineRevivesNoRowsThatWereDroppedMeanwhile(t *testing.T) {
	t.Parallel()
	l := withInlinedRows(t)
	l.whileEncoding = func() {
		l.whileEncoding = func() {}
		l.requireOpenGate()
		_, slices := l.Live(schema.Logs.Table)
		first := catalog.Parts{Table: l.logs(), Slices: slices[:1]}
		_, err := l.Commit(t.Context(), "test", uuid.NewString(), func(c *catalog.Change) error { return c.Drop(first) })
		require.NoError(t, err)
	}
	require.NoError(t, l.uninline(t.Context()))
	delete(l.sent, "flush 0")
	l.requireAllInFiles()
	require.Len(t, laketest.OnDisk(t, l.Directory().Parquet(), ".parquet"), 1, "the files of the refused commit are gone")
}

func TestAnUninlineThatIsCancelledLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	l := withInlinedRows(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	l.whileReading = func() { l.whileReading = cancel } // once the first day's file is written
	require.ErrorIs(t, l.uninline(ctx), context.Canceled)
	require.Empty(t, laketest.OnDisk(t, l.Directory().Parquet(), ".parquet"))
	require.Empty(t, l.Unsettled())
	l.requireInliningWorks()
}

func TestAStepEndsAPauseThatACrashLeft(t *testing.T) {
	t.Parallel()
	l := withInlinedRows(t)
	require.NoError(t, l.PauseInlining(t.Context(), "test", l.logs()))
	l.flushFewRows(0)
	require.Equal(t, 2, l.slices())
	_, err := (&compact.Compactor{Lake: l}).Step(t.Context(), compact.Merge, time.Now(), &compact.Merged{})
	require.NoError(t, err)
	l.requireInliningWorks()
}
