package promtest

import (
	"math"
	"testing"

	"github.com/prometheus/prometheus/tsdb"
	"github.com/stretchr/testify/require"
)

// Directory is a data directory, held open by Prometheus's own storage until the test ends.
type Directory struct {
	*tsdb.DB
	t testing.TB
}

// NewDirectory takes samples in any order, and compacts only when it is asked to.
func NewDirectory(t testing.TB) *Directory {
	options := tsdb.DefaultOptions()
	options.RetentionDuration = 0
	options.OutOfOrderTimeWindow = math.MaxInt64 / 2
	options.WALSegmentSize = 32 << 10
	options.StripeSize = 16
	db, err := tsdb.Open(t.TempDir(), nil, nil, options, nil)
	require.NoError(t, err)
	db.DisableCompactions()
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return &Directory{db, t}
}

// Add commits some samples.
func (d *Directory) Add(all ...Series) {
	d.t.Helper()
	appender := d.Appender(d.t.Context())
	for _, s := range all {
		for _, sample := range s.Samples {
			var err error
			if sample.Histogram != nil || sample.FloatHistogram != nil {
				_, err = appender.AppendHistogram(0, s.Labels, sample.Time, sample.Histogram, sample.FloatHistogram)
			} else {
				_, err = appender.Append(0, s.Labels, sample.Time, sample.Value)
			}
			require.NoError(d.t, err)
		}
	}
	require.NoError(d.t, appender.Commit())
}

// CutBlock moves the samples up to a time from the log to a block.
func (d *Directory) CutBlock(upTo int64) {
	d.t.Helper()
	require.NoError(d.t, d.CompactHead(tsdb.NewRangeHead(d.Head(), d.Head().MinTime(), upTo)))
}
