package datafile_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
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

// readAll does all that a merge, a repair or a query does with a file, and requires that any rows can be used.
func readAll(t *testing.T, file *pages.File, table *schema.Table) error {
	defer file.Close()
	footer, err := file.Footer()
	if err == nil {
		_, err = footer.Stats()
	}
	for index, group := range file.Groups() {
		_, storedErr := file.StoredGroup(index)
		batch := rows.NewBatch(table)
		readErr := group.AppendAll(batch)
		if readErr == nil {
			require.NotNil(t, batch.AppendBinary(nil))
			require.Positive(t, batch.All().ExpandedSize())
		}
		err = cmp.Or(err, storedErr, readErr)
	}
	return err
}

// requireReadOrDamaged reads a file with a cache and without, and reports whether that went well.
func requireReadOrDamaged(t *testing.T, content []byte, table *schema.Table) (wasRead bool) {
	from, size := bytes.NewReader(content), int64(len(content))
	wasRead = true
	for _, open := range []func() (*pages.File, error){
		func() (*pages.File, error) { return pages.Open(from, size) },
		func() (*pages.File, error) { return pages.NewCache().Open("", from, size, new(pages.Allowance)) },
	} {
		file, err := open()
		if err == nil {
			err = readAll(t, file, table)
		}
		if err != nil {
			require.Equal(t, errs.Damaged, errs.KindOf(err), err)
			wasRead = false
		}
	}
	return wasRead
}

// FuzzFile overwrites part of a file. The reader must call that damage, or give rows that can be used.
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
		wasRead := requireReadOrDamaged(t, content, table)
		require.True(t, wasRead || !bytes.Equal(content, files[which%3]), "an intact file is read")
	})
}

// Where this patch is taken for the head of a list, it announces two billion structures. Elsewhere it is a huge number.
// It counts the allocations of the whole process, and so must not run in parallel.
func TestNoNumberInAFileDecidesWhatIsAllocated(t *testing.T) {
	intact := fuzzedFiles(t)[1]
	allocated := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	failures := 0
	for at := range intact {
		content := bytes.Clone(intact)
		copy(content[at:], []byte{0xfc, 0xff, 0xff, 0xff, 0xff, 0x07})
		before := allocated()
		file, err := pages.Open(bytes.NewReader(content), int64(len(content)))
		if err == nil {
			err = readAll(t, file, schema.Logs.Table)
		}
		require.Less(t, allocated()-before, uint64(32<<20), "at byte %d", at)
		if err != nil {
			require.Equal(t, errs.Damaged, errs.KindOf(err), "at byte %d: %v", at, err)
			failures++
		}
	}
	require.Greater(t, failures, len(intact)/2)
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
		opened, err := pages.Open(bytes.NewReader(file.Bytes()), int64(file.Len()))
		require.NoError(t, err)
		defer opened.Close()
		footer, err := opened.Footer()
		if err != nil {
			return "", err
		}
		require.Error(t, opened.Group(0).AppendAll(rows.NewBatch(footer.Table)), "whatever it says, it lacks the table's columns")
		text, err := json.Marshal(footer.Description)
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
	withoutChecksum := content[:footerAt-len(datafile.ChecksumsMagic)]
	content = slices.Concat(withoutChecksum, changed, binary.LittleEndian.AppendUint32(nil, uint32(len(changed))), []byte("PAR1"))

	_, err = pages.Open(bytes.NewReader(content), int64(len(content)))
	require.ErrorContains(t, err, "LZ4")
	_, err = pages.NewCache().Open("", bytes.NewReader(content), int64(len(content)), new(pages.Allowance))
	require.ErrorContains(t, err, "LZ4")
}
