package lakeextension

import (
	"context"

	"go.opentelemetry.io/collector/extension/extensioncapabilities"

	"github.com/tarnhq/tarn/internal/ingest/writepath"
)

var (
	_ writepath.Provider                          = (*lakeExtension)(nil)
	_ extensioncapabilities.ConfigSnapshotWatcher = (*lakeExtension)(nil)
)

// NotifyConfigSnapshot is called after the extensions have started, and before the pipelines do.
func (e *lakeExtension) NotifyConfigSnapshot(_ context.Context, snapshot extensioncapabilities.ConfigSnapshot) (err error) {
	e.pipelines, err = writepath.ReadPipelines(snapshot.Effective())
	sendersOf(e.config.Directory).SetOtherReceivers(e.pipelines.OtherReceivers())
	return err
}

func (e *lakeExtension) WritePath() (writepath.Path, bool) {
	open := e.Open
	if open == nil {
		return writepath.Path{}, false
	}
	return writepath.Path{
		Writer:      open.Writer,
		Intake:      e.intake,
		Quotas:      &open.Quotas,
		Senders:     open.Writer.Senders(),
		Metrics:     open.Metrics,
		TenantSizes: open.Lake.TenantSizes,
		Epoch:       open.Lake.Epoch,
		Login:       open.Site().Login,
		Pipelines:   e.pipelines,
	}, true
}
