package sidecar_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/storage/sidecar"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// resealed gives each chunk that is read the right checksum, so that damage reaches the parser behind it.
type resealed struct{ *bytes.Reader }

func (r resealed) ReadAt(chunk []byte, offset int64) (int, error) {
	n, err := r.Reader.ReadAt(chunk, offset)
	if end, file := len(chunk)-4, uint64(checksum); offset > 0 && end >= 0 {
		binary.LittleEndian.PutUint32(chunk[end:], crc32.Update(uint32(file>>32)^uint32(file)^uint32(offset), crc32.MakeTable(crc32.Castagnoli), chunk[:end]))
	}
	return n, err
}

// FuzzChunks requires that any sidecar either fails or names well-formed ranges of rows.
func FuzzChunks(f *testing.F) {
	content, traceID := smallSidecar()
	_, err := sidecar.Open(resealed{bytes.NewReader(content)}, int64(len(content)), checksum)
	require.NoError(f, err, "the format has changed")
	f.Add(content)
	f.Add(build(telemetrytest.BatchOf(telemetrytest.NewGenerator(2).Request(otlpdata.Logs, 5))))
	f.Fuzz(func(t *testing.T, content []byte) {
		index, err := sidecar.Open(resealed{bytes.NewReader(content)}, int64(len(content)), checksum)
		if err != nil {
			return
		}
		ofTrace, _ := index.TraceRows(traceID)
		all, _ := index.RowsWhere(func(has func(sidecar.Term) bool) bool {
			has(1) // it reads a chunk of each filter
			return true
		})
		_, _ = index.Filters()
		var mapped intervals.Set
		if traces, _ := index.TraceMap(); traces != nil {
			mapped = traces.Rows(sidecar.HashTraces(traceID))
		}
		for _, set := range []intervals.Set{ofTrace, all, mapped} {
			last := int64(-1)
			for _, span := range set {
				require.True(t, span.From > last && span.To >= span.From, "%v", set)
				last = span.To
			}
		}
	})
}
