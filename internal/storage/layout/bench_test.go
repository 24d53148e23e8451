package layout_test

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpfile"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/layout"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/testkit/shareddata"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func BenchmarkWrite(b *testing.B) {
	for name, capture := range map[string]string{"spans": "demo-2024-12-traces.pb.zst", "metrics": "host-and-collector-metrics.jsonl.gz"} {
		b.Run(name, func(b *testing.B) {
			requests, err := otlpfile.ReadAll(shareddata.Path(b, "data/otlp/"+capture))
			require.NoError(b, err)
			var records [][]byte
			for _, request := range requests {
				records = append(records, telemetrytest.BatchOf(request).AppendBinary(nil))
			}
			batch := rows.NewBatch(telemetrytest.TableOf(requests[0].Signal))
			for b.Loop() {
				batch.Reset()
				for _, record := range records {
					require.NoError(b, batch.ReadBinary(record))
				}
				writer := layout.NewWriter(io.Discard, datafile.Description{Table: batch.Table.Name, Extent: datafile.Extent{MergedAt: 1}}, new(layout.KeyChooser))
				require.NoError(b, writer.Write(batch.All()))
				summary, _, index, err := writer.Finish()
				require.NoError(b, err)
				b.ReportMetric(float64(summary.Size+int64(len(index)))/float64(batch.Len), "bytes/row")
			}
			b.ReportMetric(float64(b.Elapsed()/time.Duration(b.N))/float64(batch.Len), "ns/row")
		})
	}
}
