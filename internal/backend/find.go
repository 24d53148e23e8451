package backend

import (
	"fmt"

	"go.opentelemetry.io/collector/component"
)

// The extensions that other components use unless they name others.
var (
	DefaultID        = component.MustNewID("lake")
	DefaultControlID = component.MustNewID("control")
)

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
		return nil, fmt.Errorf("there is no lake extension %q; define it under extensions, and list it in service::extensions", id)
	}
	return holder.backend(), nil
}
