// Package componenttest holds the checks that every Collector component of Tarn's must pass, and a host to run one in.
//
// The checks read the files beside the test: README.md, metadata.yaml, testdata/config.yaml and
// testdata/invalid_configs.yaml. The tests of extension/alertextension are a short example.
package componenttest

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	collectortest "go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
)

// Host runs components in the order that the Collector's service does. It is not safe for concurrent use.
type Host struct {
	// Telemetry goes to the extensions that the host creates. It records nothing unless a test changes it.
	Telemetry component.TelemetrySettings

	t          testing.TB
	extensions map[component.ID]component.Component
	// started includes those whose start failed, since the Collector shuts them down too.
	started []component.Component
}

// NewHost returns a host with no components. Those that it starts are shut down when the test ends.
func NewHost(t testing.TB) *Host {
	h := &Host{Telemetry: collectortest.NewNopTelemetrySettings(), t: t, extensions: map[component.ID]component.Component{}}
	// The first TempDir of a test schedules the removal of them all, and clean-ups run last to first.
	// So with this call, every temporary directory outlives the components.
	t.TempDir()
	t.Cleanup(h.Shutdown)
	return h
}

// GetExtensions implements component.Host.
func (h *Host) GetExtensions() map[component.ID]component.Component { return h.extensions }

// NewExtension creates an extension, and does not start it. The first of each type can be found by that type's name.
func (h *Host) NewExtension(factory extension.Factory, settings Settings) extension.Extension {
	h.t.Helper()
	id := component.NewID(factory.Type())
	config := NewConfig(h.t, factory, settings)
	created, err := factory.Create(h.t.Context(), extension.Settings{ID: id, TelemetrySettings: h.Telemetry}, config)
	require.NoError(h.t, err)
	if h.extensions[id] == nil {
		h.extensions[id] = created
	}
	return created
}

// StartExtension creates an extension, and requires that it starts.
func (h *Host) StartExtension(factory extension.Factory, settings Settings) extension.Extension {
	h.t.Helper()
	created := h.NewExtension(factory, settings)
	require.NoError(h.t, h.Start(created))
	return created
}

// Start starts any component. Its context ends once it has started, so work that goes on must not depend on it.
func (h *Host) Start(c component.Component) error {
	ctx, cancel := context.WithCancel(h.t.Context())
	defer cancel()
	h.started = append(h.started, c)
	return c.Start(ctx, h)
}

// Ready tells the extensions that the pipelines have started.
func (h *Host) Ready() {
	h.t.Helper()
	for _, c := range h.started {
		if watcher, watches := c.(extensioncapabilities.PipelineWatcher); watches {
			require.NoError(h.t, watcher.Ready())
		}
	}
}

// Shutdown tells the extensions that the pipelines are stopping, and then stops everything, the last started first.
func (h *Host) Shutdown() {
	h.t.Helper()
	started := h.started
	h.started = nil
	for _, c := range started {
		if watcher, watches := c.(extensioncapabilities.PipelineWatcher); watches {
			require.NoError(h.t, watcher.NotReady())
		}
	}
	for _, c := range slices.Backward(started) {
		require.NoError(h.t, c.Shutdown(context.Background()))
	}
}
