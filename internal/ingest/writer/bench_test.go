package writer_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpfile"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/shareddata"
)

// BenchmarkWrite is the write path from pdata to the commit, for the largest request of a capture and for one record of it.
// Its CPU profile gives the share that identities take.
func BenchmarkWrite(b *testing.B) {
	for name, capture := range map[string]string{
		"spans": "demo-2024-12-traces.pb.zst", "logs": "demo-2024-11-logs.jsonl.gz", "points": "host-and-collector-metrics.jsonl.gz",
	} {
		b.Run(name, func(b *testing.B) {
			requests, err := otlpfile.ReadAll(shareddata.Path(b, "data/otlp/"+capture))
			require.NoError(b, err)
			largest := slices.MaxFunc(requests, func(x, y otlpdata.Request) int { return x.Records() - y.Records() })
			for _, size := range []int{1, largest.Records()} {
				b.Run(fmt.Sprint(size), func(b *testing.B) { benchmarkWrite(b, largest.Slice(0, size)) })
			}
		})
	}
}

func benchmarkWrite(b *testing.B, template otlpdata.Request) {
	options := laketest.In(b.TempDir())
	options.Settings = writer.DefaultSettings
	l := laketest.Open(b, options)
	var senders atomic.Int64
	b.SetParallelism(8)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		request := template.Slice(0, template.Records())
		request.Shift(time.Duration(senders.Add(1)))
		for pb.Next() {
			request.Shift(time.Millisecond) // so that none is a repeat
			err := l.Write(request)
			for errs.KindOf(err) == errs.Throttled {
				time.Sleep(10 * time.Millisecond)
				err = l.Write(request)
			}
			assert.NoError(b, err)
		}
	})
	l.Add()
}
