package backend

import (
	"go.opentelemetry.io/collector/component"

	"github.com/tarnhq/tarn/internal/ingest/writepath"
)

// DefaultControlID is the control extension of a component that names no other.
var DefaultControlID = component.MustNewID("control")

// Holder is embedded by the lake extension, so that Find can reach its Backend.
type Holder struct {
	// Open is set while the extension runs.
	Open *Backend
}

func (h *Holder) backend() *Backend { return h.Open }

// Find returns the Backend of a lake extension that has started.
func Find(host component.Host, id component.ID) (*Backend, error) {
	holder, found := host.GetExtensions()[id].(interface{ backend() *Backend })
	if !found || holder.backend() == nil {
		return nil, writepath.NoLake(id)
	}
	return holder.backend(), nil
}
