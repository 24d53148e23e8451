package laketest

import (
	"go.opentelemetry.io/collector/component"

	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/ingest/writepath"
)

// Host stands in for a Collector and its lake extension, so that a test can run a pipeline into a lake whose disk it controls.
type Host struct {
	component.StartFunc
	component.ShutdownFunc
	// Path may be changed until a component starts.
	Path writepath.Path
}

// Host offers the lake under the default name.
func (l *Lake) Host() *Host {
	return &Host{Path: writepath.Path{Writer: l.Writer, Quotas: &quota.Registry{}, TenantSizes: l.TenantSizes}}
}

// GetExtensions implements component.Host.
func (h *Host) GetExtensions() map[component.ID]component.Component {
	return map[component.ID]component.Component{writepath.DefaultLake: h}
}

// WritePath implements writepath.Provider.
func (h *Host) WritePath() (writepath.Path, bool) { return h.Path, true }
