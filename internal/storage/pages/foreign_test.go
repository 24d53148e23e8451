package pages_test

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func readAll(t *testing.T, content []byte) (*rows.Batch, error) {
	file, err := pages.Open(bytes.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	defer file.Close()
	footer, err := file.Footer()
	require.NoError(t, err)
	batch := rows.NewBatch(footer.Table)
	for _, group := range file.Groups() {
		if err := group.AppendAll(batch); err != nil {
			return nil, err
		}
	}
	return batch, nil
}

func TestFilesOfFormat1ReadAsTheLibraryReadsThem(t *testing.T) {
	archive, err := zip.OpenReader("../../../testdata/format-1/directory.zip")
	require.NoError(t, err)
	defer archive.Close()
	files := 0
	for _, entry := range archive.File {
		if !strings.HasSuffix(entry.Name, ".parquet") {
			continue
		}
		content, err := fs.ReadFile(archive, entry.Name)
		require.NoError(t, err)
		got, err := readAll(t, content)
		require.NoError(t, err, entry.Name)
		require.Positive(t, got.Len)
		want := telemetrytest.ReadDataFile(t, got.Table, content)
		telemetrytest.RequireEqual(t, telemetrytest.RecordsIn(t, want), telemetrytest.RecordsIn(t, got), entry.Name)
		files++
	}
	require.Equal(t, 8, files)
}

// reencoded is a column, or a group of them, with one encoding for every leaf but those of booleans.
type reencoded struct {
	parquet.Field
	how encoding.Encoding
}

func (r reencoded) Encoding() encoding.Encoding {
	if !r.Leaf() || r.Type().Kind() == parquet.Boolean {
		return nil
	}
	return r.how
}

func (r reencoded) Fields() (fields []parquet.Field) {
	for _, field := range r.Field.Fields() {
		fields = append(fields, reencoded{field, r.how})
	}
	return fields
}

// rewritten is a file of Tarn's as the library writes it again, with its description.
func rewritten(t *testing.T, batch *rows.Batch, how encoding.Encoding, pageVersion int) []byte {
	var own, out bytes.Buffer
	writer := datafile.NewWriter(&own, batch.Table, datafile.Options{})
	require.NoError(t, writer.WriteRowGroup(batch.All()))
	_, err := writer.Finish(datafile.Description{Table: batch.Table.Name})
	require.NoError(t, err)
	source, err := parquet.OpenFile(bytes.NewReader(own.Bytes()), int64(own.Len()))
	require.NoError(t, err)
	description, _ := source.Lookup("tarn")

	foreign := parquet.NewWriter(&out, parquet.NewSchema("other", reencoded{source.Root(), how}),
		parquet.KeyValueMetadata("tarn", description), parquet.PageBufferSize(512), parquet.DataPageVersion(pageVersion))
	stored := source.RowGroups()[0].Rows()
	defer stored.Close()
	for row := make([]parquet.Row, 1); ; {
		n, readErr := stored.ReadRows(row)
		_, err := foreign.WriteRows(row[:n])
		require.NoError(t, err)
		if readErr != nil {
			require.ErrorIs(t, readErr, io.EOF)
			break
		}
	}
	require.NoError(t, foreign.Close())
	return out.Bytes()
}

// A rebuild takes such a file, if nothing has the checksum of the original.
func TestAFileThatAnotherProgramRewroteIsRead(t *testing.T) {
	for _, signal := range telemetrytest.Signals {
		request := telemetrytest.NewGenerator(1).Request(signal, 100)
		want := telemetrytest.RecordsOf(t, request)
		for _, how := range []encoding.Encoding{&parquet.Plain, &parquet.RLEDictionary} {
			for _, version := range []int{1, 2} {
				got, err := readAll(t, rewritten(t, telemetrytest.BatchOf(request), how, version))
				require.NoError(t, err, "%v, %s, version %d", signal, how, version)
				telemetrytest.RequireEqual(t, want, telemetrytest.RecordsIn(t, got), signal, how, version)
			}
		}
	}
}

func TestAColumnWithoutItsFieldIDIsMissing(t *testing.T) {
	type named struct {
		Time int64 `parquet:"time"`
	}
	type identified struct {
		Time int64 `parquet:"time,id(1)"`
	}
	var without, with bytes.Buffer
	require.NoError(t, parquet.Write(&without, []named{{5}}))
	require.NoError(t, parquet.Write(&with, []identified{{5}}))
	readTime := func(content []byte) error {
		file, err := pages.Open(bytes.NewReader(content), int64(len(content)))
		require.NoError(t, err)
		defer file.Close()
		return file.Group(0).AppendTo(rows.NewBatch(schema.Logs.Table), []*schema.Column{schema.Logs.Time}, []int32{0})
	}
	require.NoError(t, readTime(with.Bytes()))
	err := readTime(without.Bytes())
	require.ErrorContains(t, err, "lacks the column time")
	require.Equal(t, errs.Damaged, errs.KindOf(err))
}
