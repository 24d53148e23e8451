package promdir

import (
	"context"
	"os"
	"path/filepath"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/tsdb/chunks"
)

// Prometheus's replay takes no context, and panics if its whole directory goes. So it is made to fail
// at its next series or its next segment, whichever comes first.

// seriesGate is a tsdb.SeriesLifecycleCallback that refuses series once there is an error.
type seriesGate struct{ err func() error }

func (g seriesGate) PreCreation(labels.Labels) error                   { return g.err() }
func (seriesGate) PostCreation(labels.Labels)                          {}
func (seriesGate) PostDeletion(map[chunks.HeadSeriesRef]labels.Labels) {}

// hideLogsAfter renames a mirror's logs when ctx ends, unless stop has returned by then.
func hideLogsAfter(ctx context.Context, mirror string) (stop func()) {
	hidden := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(hidden)
		for _, name := range logNames {
			path := filepath.Join(mirror, name)
			_ = os.Rename(path, path+".hidden") // there may be no such log
		}
	})
	return func() {
		if !cancel() {
			<-hidden
		}
	}
}
