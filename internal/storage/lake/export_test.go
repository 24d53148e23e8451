package lake

import "github.com/tarnhq/tarn/internal/storage/blob"

// Trust marks a file as intact whatever it holds, as rot leaves it.
func (l *Lake) Trust(key string, checksum uint64) { l.trust(key, checksum) }

// SetStore puts a spy in the place of the store.
func (l *Lake) SetStore(store blob.Store) { l.store = store }
