package pages

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/cache"
	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/table/rows"
)

type record struct {
	Plain      string   `parquet:"plain,plain"`
	List       []int64  `parquet:"list,list"`
	Lengths    *string  `parquet:"lengths,optional"`
	Prefixes   string   `parquet:"prefixes,delta"`
	Dictionary *string  `parquet:"dictionary,optional,dict"`
	Delta      int64    `parquet:"delta,delta"`
	Small      *int32   `parquet:"small,optional"`
	Repeated   int64    `parquet:"repeated,dict"`
	Double     *float64 `parquet:"double,optional"`
	Flag       *bool    `parquet:"flag,optional"`
	Never      *int64   `parquet:"never,optional"`
}

// sometimes has long runs of NULL too, so that whole pages are.
func sometimes[T any](random *rand.Rand, row int, value T) *T {
	if row/200%3 == 1 || row/200%3 == 2 && random.IntN(2) == 0 {
		return nil
	}
	return &value
}

func cell[T any](value *T, spell func(T) any) any {
	if value == nil {
		return nil
	}
	return spell(*value)
}

func (r record) cells() map[string]any {
	text := func(s string) any { return s }
	var list []byte
	for _, element := range r.List {
		list = rows.AppendElement(list, element)
	}
	return map[string]any{
		"list":  string(list),
		"plain": r.Plain, "lengths": cell(r.Lengths, text), "prefixes": r.Prefixes, "dictionary": cell(r.Dictionary, text), "delta": r.Delta, "repeated": r.Repeated,
		"small": cell(r.Small, func(n int32) any { return int64(n) }), "double": cell(r.Double, func(f float64) any { return rows.FloatWord(f) }),
		"flag": cell(r.Flag, func(b bool) any { return rows.BoolWord(b) }), "never": nil, "added_later": nil,
	}
}

func write(t *testing.T, random *rand.Rand, count int, options ...parquet.WriterOption) ([]record, []byte) {
	var out bytes.Buffer
	writer := parquet.NewGenericWriter[record](&out, append(options, parquet.Compression(&parquet.Zstd))...)
	records := make([]record, count)
	for i := range records {
		text := fmt.Sprint(random.IntN(50))[random.IntN(2):]
		records[i] = record{
			text, []int64{int64(i), -2, 3}[:random.IntN(4)], sometimes(random, i, text), "prefix " + text, sometimes(random, i, text), random.Int64() - 1<<62,
			sometimes(random, i, -random.Int32()), int64(i/100) + random.Int64N(3)*int64(i/300%2), sometimes(random, i, random.Float64()), sometimes(random, i, i%3 == 0), nil,
		}
		_, err := writer.Write(records[i : i+1])
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return records, out.Bytes()
}

func readCells(g Group, column string, selected []int32) (cells []any, err error) {
	err = g.Each(column, selected, func(page *Page, part []int32) {
		for _, row := range part {
			switch ref := page.Ref(row); {
			case ref == rows.Null:
				cells = append(cells, nil)
			case len(page.Words) > 0:
				cells = append(cells, page.Words[ref])
			default:
				cells = append(cells, string([]byte(page.View(ref))))
			}
		}
	})
	return cells, err
}

func TestAnyRowsOfAnyLayoutAreRead(t *testing.T) {
	random, cache := rand.New(rand.NewPCG(1, 2)), NewCache()
	for layout := range 8 {
		pageBytes := []int{64, 1000, 1 << 20, 500}[layout%4]
		groupRows := int64(400 + 300*(layout%4))
		records, content := write(t, random, 1500, parquet.DataPageVersion(1+layout/4), parquet.PageBufferSize(pageBytes), parquet.MaxRowsPerRowGroup(groupRows))
		for _, spent := range []int64{cache.allowanceBytes(), 0, 0} { // without room in the cache, filling it, and from it
			allowance := &Allowance{}
			allowance.spent.Store(spent)
			file, err := cache.Open(fmt.Sprint(layout), bytes.NewReader(content), int64(len(content)), allowance)
			require.NoError(t, err)
			for _, g := range file.Groups() {
				for i := 0; i < len(g.chunks) && layout%4 == 3; i++ {
					g.chunks[i].indexSize = 0 // as if the file had no offset index
				}
				for column := range records[0].cells() {
					var selected []int32
					var want []any
					for row := random.IntN(3); row < g.Rows; row += 1 + random.IntN(2)*random.IntN(100) {
						selected, want = append(selected, int32(row)), append(want, records[int(g.First)+row].cells()[column])
					}
					got, err := readCells(g, column, selected)
					require.NoError(t, err, column)
					require.Equal(t, want, got, column)
				}
			}
			file.Close()
		}
	}
}

type countedReader struct {
	*bytes.Reader
	reads int
}

func (r *countedReader) ReadAt(into []byte, offset int64) (int, error) {
	r.reads++
	return r.Reader.ReadAt(into, offset)
}

func TestAPageIsKeptAtTheSecondLookUpOrTheFirstScan(t *testing.T) {
	type number struct{ N int64 }
	var content bytes.Buffer
	require.NoError(t, parquet.Write(&content, make([]number, 2000), parquet.DataPageVersion(1)))
	for rowsWanted, readings := range map[int]int{3: 2, 1000: 1} {
		from := &countedReader{Reader: bytes.NewReader(content.Bytes())}
		file, err := NewCache().Open("", from, from.Size(), &Allowance{})
		require.NoError(t, err)
		for time := range 4 {
			before := from.reads
			cells, err := readCells(file.Group(0), "N", FirstRows(rowsWanted))
			require.NoError(t, err)
			require.Len(t, cells, rowsWanted)
			require.Equal(t, time < readings, from.reads > before, "%d rows, time %d", rowsWanted, time)
		}
	}
}

func TestNoDamagedByteOfAPageChangesAValue(t *testing.T) {
	records, content := write(t, rand.New(rand.NewPCG(3, 4)), 12, parquet.DataPageVersion(1))
	failures := 0
	for at := range content {
		damaged := bytes.Clone(content)
		damaged[at] ^= 0x20
		file, err := Open(bytes.NewReader(damaged), int64(len(damaged)))
		for column, want := range records[11].cells() {
			if err != nil || len(file.Groups()) == 0 {
				break
			}
			var got []any
			// Only the file's checksum covers its footer, of which it is enough that nothing panics.
			got, err = readCells(file.Groups()[0], column, []int32{11})
			if err == nil && at < len(content)-8-int(binary.LittleEndian.Uint32(content[len(content)-8:])) {
				require.Equal(t, []any{want}, got, "byte %d, column %s", at, column)
			}
		}
		if err != nil {
			require.Equal(t, errs.Damaged, errs.KindOf(err), "byte %d: %v", at, err)
			failures++
		}
		if file != nil {
			file.Close()
		}
	}
	require.Greater(t, failures, 500)
}

func TestAQueryFillsAtMostHalfOfACacheThatEmptiesWhenIdle(t *testing.T) {
	type number struct {
		N int64 `parquet:"N,plain"`
	}
	const pageRows, pageCount = 1000, 100
	var content bytes.Buffer
	require.NoError(t, parquet.Write(&content, make([]number, pageRows*pageCount), parquet.MaxRowsPerRowGroup(pageRows)))
	synctest.Test(t, func(t *testing.T) {
		c := newCache(cache.NewBudget(2 << 20)) // with room for 58 of the pages, and for all their metadata
		from := &countedReader{Reader: bytes.NewReader(content.Bytes())}
		pagesRead := func() int {
			file, err := c.Open("", from, from.Size(), &Allowance{})
			require.NoError(t, err)
			defer file.Close()
			before := from.reads
			for _, g := range file.Groups() {
				_, err := readCells(g, "N", FirstRows(g.Rows))
				require.NoError(t, err)
			}
			return from.reads - before
		}
		require.Equal(t, 2*pageCount, pagesRead(), "each page, and the index of each")
		require.Equal(t, pageCount-int(c.allowanceBytes())/(8*pageRows), pagesRead())
		time.Sleep(3 * dataIdle)
		require.Equal(t, pageCount, pagesRead(), "the pages have gone, and their indexes have not")
		time.Sleep(time.Hour) // until no timer is left
	})
}

type failingReader struct {
	io.ReaderAt
	err error
}

func (r *failingReader) ReadAt(into []byte, offset int64) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	return r.ReaderAt.ReadAt(into, offset)
}

func TestAFailureOfTheSourceIsNotDamage(t *testing.T) {
	_, content := write(t, rand.New(rand.NewPCG(3, 4)), 12)
	for failure, want := range map[error]errs.Kind{
		errs.TryAgain.Errorf("the connection ended: %w", io.EOF): errs.TryAgain,
		fs.ErrPermission: errs.Internal,
		io.EOF:           errs.Damaged,
	} {
		from := &failingReader{ReaderAt: bytes.NewReader(content)}
		file, err := Open(from, int64(len(content)))
		require.NoError(t, err)
		from.err = failure
		_, readErr := readCells(file.Group(0), "plain", []int32{0})
		_, openErr := Open(from, int64(len(content)))
		for _, err := range []error{readErr, openErr} {
			require.Error(t, err)
			require.Equal(t, want, errs.KindOf(err), err)
		}
	}
}

func TestCountsInAPageWithoutAChecksumAreNotTrusted(t *testing.T) {
	const count = 100
	huge := binary.AppendUvarint(nil, 1<<30<<1)
	var d decoder
	unverified := func(encoding format.Encoding, values ...[]byte) *encodedPage {
		return &encodedPage{count: count, encoding: encoding, values: slices.Concat(values...)}
	}
	_, err := unverified(format.Plain).decodeLevels(nil, append(huge, 1), 1)
	require.ErrorIs(t, err, errMalformed)
	require.ErrorIs(t, d.decodeIndexes(unverified(format.RLEDictionary, []byte{0}, huge), count), errMalformed)
	require.ErrorIs(t, d.decodeValues(unverified(format.DeltaBinaryPacked, []byte{128, 1, 4}, huge, []byte{0}), format.Int64, count), errMalformed)
	require.Zero(t, cap(d.indexes)+cap(d.values.Words))

	require.NoError(t, d.decodeIndexes(unverified(format.RLEDictionary, []byte{0}, binary.AppendUvarint(nil, count<<1)), count))
}
