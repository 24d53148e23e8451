package datafile_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

const fuzzedRows = 6

func fuzzedFiles(f testing.TB) (files [][]byte) {
	for _, signal := range telemetrytest.Signals {
		var file bytes.Buffer
		batch := telemetrytest.BatchOf(telemetrytest.NewGenerator(1).Request(signal, fuzzedRows))
		writer := datafile.NewWriter(&file, batch.Table, datafile.Options{})
		require.NoError(f, writer.WriteRowGroup(batch.All()))
		_, err := writer.Finish(datafile.Description{Tenant: "team", Table: batch.Table.Name, Extent: extent})
		require.NoError(f, err)
		files = append(files, file.Bytes())
	}
	return files
}

// FuzzFile overwrites part of a file, and gives it to both readers. Each must fail, or give rows that can be used.
func FuzzFile(f *testing.F) {
	files := fuzzedFiles(f)
	for i, file := range files {
		for at := 0; at < len(file); at += len(file) / 20 {
			f.Add(uint8(i), uint16(at), []byte{0xff, 0x7f})
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, at uint16, patch []byte) {
		table, content := schema.Tables()[which%3], bytes.Clone(files[which%3])
		copy(content[int(at)%len(content):], patch)
		footerAt := len(content) - 8 - int(binary.LittleEndian.Uint32(files[which%3][len(content)-8:]))
		isIntact := bytes.Equal(content, files[which%3])
		requireUsable := func(batch *rows.Batch, err error) {
			require.True(t, err == nil || !isIntact, err)
			if err == nil {
				require.NotNil(t, batch.AppendBinary(nil))
				require.GreaterOrEqual(t, batch.All().ExpandedSize(), int64(0))
			}
		}
		if reader, err := datafile.Open(bytes.NewReader(content), int64(len(content))); err == nil {
			reader.Stats()
			// This reader's pages are parquet-go's to parse. A header that announces billions of floats keeps it busy for minutes.
			for group := 0; group < reader.RowGroups() && bytes.Equal(content[:footerAt], files[which%3][:footerAt]); group++ {
				batch := rows.NewBatch(reader.Table)
				requireUsable(batch, reader.ReadRowGroup(group, batch))
			}
		}
		if file, err := pages.NewCache().Open("", bytes.NewReader(content), int64(len(content)), new(pages.Allowance)); err == nil {
			defer file.Close()
			flat := slices.DeleteFunc(slices.Clone(table.Columns), func(c *schema.Column) bool { return c.Is(schema.List) })
			for _, group := range file.Groups() {
				batch := rows.NewBatch(table)
				requireUsable(batch, group.AppendTo(batch, flat, pages.FirstRows(min(group.Rows, fuzzedRows))))
			}
		}
	})
}

// FuzzDescription requires that an entry in the footer is refused, or means the same once it is written again.
func FuzzDescription(f *testing.F) {
	own, err := parquet.OpenFile(bytes.NewReader(fuzzedFiles(f)[0]), int64(len(fuzzedFiles(f)[0])))
	require.NoError(f, err)
	entry, _ := own.Lookup("tarn")
	f.Add(entry)
	f.Add(entry[:len(entry)-1] + `,"promoted":[{"column":"_p0","source":"attributes","key":"a","type":"VARCHAR"}],"keys":{"attributes":["a"]}}`)
	rewrite := func(t *testing.T, entry string) (string, error) {
		var file bytes.Buffer
		require.NoError(t, parquet.Write(&file, []struct{ N int64 }{{1}}, parquet.KeyValueMetadata("tarn", entry)))
		reader, err := datafile.Open(bytes.NewReader(file.Bytes()), int64(file.Len()))
		if err != nil {
			return "", err
		}
		require.Error(t, reader.ReadRowGroup(0, rows.NewBatch(reader.Table)), "whatever it says, it lacks the table's columns")
		text, err := json.Marshal(reader.Description)
		require.NoError(t, err)
		return string(text), nil
	}
	f.Fuzz(func(t *testing.T, entry string) {
		if once, err := rewrite(t, entry); err == nil {
			twice, err := rewrite(t, once)
			require.NoError(t, err)
			require.Equal(t, once, twice)
		}
	})
}

func TestAFooterThatNamesLZ4IsRefused(t *testing.T) {
	content := fuzzedFiles(t)[0]
	footerAt := len(content) - 8 - int(binary.LittleEndian.Uint32(content[len(content)-8:]))
	var footer format.FileMetaData
	require.NoError(t, thrift.Unmarshal(new(thrift.CompactProtocol), content[footerAt:len(content)-8], &footer))
	footer.RowGroups[0].Columns[1].MetaData.Codec = format.Lz4Raw
	changed, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	require.NoError(t, err)
	content = slices.Concat(content[:footerAt], changed, binary.LittleEndian.AppendUint32(nil, uint32(len(changed))), []byte("PAR1"))

	_, err = datafile.Open(bytes.NewReader(content), int64(len(content)))
	require.ErrorContains(t, err, "LZ4")
	_, err = pages.NewCache().Open("", bytes.NewReader(content), int64(len(content)), new(pages.Allowance))
	require.ErrorContains(t, err, "LZ4")
}
