package writer

import (
	"sync"

	"github.com/tarnhq/tarn/internal/base/buffers"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

var (
	builders = sync.Pool{New: func() any { return new(rows.Builder) }}
	batches  = newBatchPools()
	// records would otherwise be nearly all the garbage of ingest.
	records = buffers.Pool{Fine: true}
)

func newBatchPools() map[*schema.Table]*buffers.Spares[rows.Batch] {
	pools := map[*schema.Table]*buffers.Spares[rows.Batch]{}
	for _, table := range schema.Tables() {
		pools[table] = new(buffers.Spares[rows.Batch])
	}
	return pools
}

func borrowBatch(table *schema.Table) *rows.Batch {
	batch := batches[table].Get()
	if batch.Table == nil {
		return rows.NewBatch(table)
	}
	return batch
}

func returnBatch(batch *rows.Batch) {
	batch.Reset()
	batches[batch.Table].Put(batch)
}
