package writer

import (
	"sync"

	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

var (
	builders = sync.Pool{New: func() any { return new(rows.Builder) }}
	batches  = newBatchPools()
)

func newBatchPools() map[*schema.Table]*sync.Pool {
	pools := map[*schema.Table]*sync.Pool{}
	for _, table := range schema.Tables() {
		pools[table] = &sync.Pool{New: func() any { return rows.NewBatch(table) }}
	}
	return pools
}

func borrowBatch(table *schema.Table) *rows.Batch { return batches[table].Get().(*rows.Batch) }

func returnBatch(batch *rows.Batch) {
	batch.Reset()
	batches[batch.Table].Put(batch)
}
