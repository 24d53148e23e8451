package lakeextension

import (
	"sync"

	"github.com/tarnhq/tarn/internal/ingest/senders"
)

// registries has one for each data directory. It outlives a reload, which makes every component and factory anew.
var registries sync.Map

func sendersOf(directory string) *senders.Registry {
	registry, _ := registries.LoadOrStore(directory, senders.New())
	return registry.(*senders.Registry)
}
