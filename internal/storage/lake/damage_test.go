package lake_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/intervals"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/query/session"
	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/filecache"
	"github.com/tarnhq/tarn/internal/storage/lake"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/laketest"
	"github.com/tarnhq/tarn/internal/testkit/longrun"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/shareddata"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// victim is a file of logs to damage, and the ways to read it.
type victim struct {
	t      *testing.T
	lake   *laketest.Lake
	file   catalog.File
	intact []byte
}

// inBothFormats gives a test a file that this release wrote, and one of format 1.
func inBothFormats(t *testing.T, options func(*testing.T) laketest.Options, test func(*testing.T, *victim)) {
	t.Run("new", func(t *testing.T) {
		t.Parallel()
		l := laketest.Open(t, options(t))
		g := telemetrytest.NewGenerator(1)
		g.Spread = 1
		l.Add(logsNamed("a", 20), g.Request(otlpdata.Logs, 3))
		files, _ := l.Live(schema.Logs.Table)
		intact, err := blob.Get(t.Context(), l.Store(), files[0].Key)
		require.NoError(t, err)
		test(t, &victim{t, l, files[0], intact})
	})
	t.Run("format 1", func(t *testing.T) {
		t.Parallel()
		stored, err := zip.OpenReader(filepath.Join(shareddata.ProjectRoot(), "testdata/format-1/directory.zip"))
		require.NoError(t, err)
		defer stored.Close()
		const root = "data/telemetry/parquet/"
		paths, err := fs.Glob(stored, root+"main/logs/*/*/*/*.parquet")
		require.NoError(t, err)
		intact, err := fs.ReadFile(stored, paths[0])
		require.NoError(t, err)
		require.NotContains(t, string(intact), datafile.ChecksumsMagic)
		file := catalog.File{Key: strings.TrimPrefix(paths[0], root), Size: int64(len(intact)), Checksum: catalog.FormatChecksum(xxhash.Sum64(intact))}
		l := laketest.Open(t, options(t))
		require.NoError(t, blob.Put(t.Context(), l.Store(), file.Key, intact))
		test(t, &victim{t, l, file, intact})
	})
}

func onDisk(t *testing.T) laketest.Options { return laketest.In(t.TempDir()) }

func (v *victim) path() string { return v.lake.Store().Root() + v.file.Key }

// flip changes one bit of a local file, in place. A second flip puts it right.
func (v *victim) flip(path string, bit int) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	require.NoError(v.t, err)
	defer file.Close()
	one := make([]byte, 1)
	_, err = file.ReadAt(one, int64(bit/8))
	require.NoError(v.t, err)
	one[0] ^= 1 << (bit % 8)
	_, err = file.WriteAt(one, int64(bit/8))
	require.NoError(v.t, err)
}

// readPages returns all that the page reader can say of the file.
func (v *victim) readPages(with lake.ReadOptions) (answer string, err error) {
	with.Allowance = new(pages.Allowance)
	err = v.lake.ReadFile(v.t.Context(), v.file, with, func(file *pages.File) error {
		batch := rows.NewBatch(schema.Logs.Table)
		if err := file.ReadRows(intervals.Set{{To: file.Rows() - 1}}, batch.Table.Columns, batch); err != nil {
			return err
		}
		encoded := batch.AppendBinary(nil)
		for _, group := range file.Groups() {
			bounds, _ := group.Bounds(batch.Table.Time)
			encoded = rows.AppendElement(rows.AppendElement(encoded, bounds.From), bounds.To)
		}
		answer = string(encoded)
		return nil
	})
	return answer, err
}

// duckDB returns a reader that is given the file as every query of DuckDB's is.
func (v *victim) duckDB() func() (string, error) {
	ctx := v.t.Context()
	engine, err := session.Open(ctx, v.lake.Lake, session.Options{MemoryBytes: 256 << 20, SpillBytes: 1 << 20, Threads: 1, Readers: 1})
	require.NoError(v.t, err)
	v.t.Cleanup(func() { require.NoError(v.t, engine.Close()) })
	s, err := engine.Begin(ctx, lake.Newest)
	require.NoError(v.t, err)
	v.t.Cleanup(func() { s.Close() })
	return func() (answer string, err error) {
		if v.lake.IsRemote() { // within one query, damage to a copy that it has read is an error
			s.Close()
			s, err = engine.Begin(ctx, lake.Newest)
			require.NoError(v.t, err)
		}
		selects, err := s.SelectFiles(ctx, session.Branch{Columns: "*", Where: "true", Files: []catalog.File{v.file}})
		if err != nil {
			return "", err
		}
		err = s.Conn.QueryRowContext(ctx, "SELECT sum(hash(r))::TEXT FROM ("+selects[0]+") r").Scan(&answer)
		return answer, s.Explain(ctx, err)
	}
}

// requireRightOrNamed reports whether there was an error.
func (v *victim) requireRightOrNamed(want, got string, err error, bit int) bool {
	if err == nil {
		require.True(v.t, want == got, "bit %d changed the answer", bit)
		return false
	}
	require.ErrorContains(v.t, err, v.path(), "bit %d", bit)
	require.Equal(v.t, errs.Damaged, errs.KindOf(err), "bit %d", bit)
	return true
}

// sweep flips every step'th bit while the lake is open. Both readers have read the file before, and read it again once it is put right.
func (v *victim) sweep(step int) {
	warm := lake.ReadOptions{Cache: pages.NewCache()}
	wantPages, err := v.readPages(warm)
	require.NoError(v.t, err)
	readSQL := v.duckDB()
	wantSQL, err := readSQL()
	require.NoError(v.t, err)
	flips, failures := 0, 0
	for bit := 0; bit < 8*len(v.intact); bit += step {
		flips++
		v.flip(v.path(), bit)
		got, err := v.readPages(lake.ReadOptions{})
		if v.requireRightOrNamed(wantPages, got, err, bit) {
			failures++
		}
		got, err = readSQL()
		v.requireRightOrNamed(wantSQL, got, err, bit)
		if flips%200 != 0 {
			v.flip(v.path(), bit)
			continue
		}
		filledWhileDamaged := lake.ReadOptions{Cache: pages.NewCache()}
		for _, with := range []lake.ReadOptions{warm, filledWhileDamaged} {
			got, err = v.readPages(with)
			v.requireRightOrNamed(wantPages, got, err, bit)
		}
		v.flip(v.path(), bit)
		got, err = v.readPages(filledWhileDamaged)
		require.False(v.t, v.requireRightOrNamed(wantPages, got, err, bit), "the file was put right: %v", err)
		got, err = readSQL()
		require.False(v.t, v.requireRightOrNamed(wantSQL, got, err, bit), "the file was put right: %v", err)
	}
	require.Greater(v.t, failures, flips/2)
}

func TestAFlipInAnyByteGivesTheRightAnswerOrNamesTheFile(t *testing.T) {
	t.Parallel()
	inBothFormats(t, onDisk, func(_ *testing.T, v *victim) { v.sweep(7) }) // so each byte, and each place in a byte by turns
}

func TestAFlipOfAnyBitGivesTheRightAnswerOrNamesTheFile(t *testing.T) {
	longrun.Require(t)
	inBothFormats(t, onDisk, func(_ *testing.T, v *victim) { v.sweep(1) })
}

func TestAFileThatWasDamagedBeforeItsFirstReadingIsNamed(t *testing.T) {
	t.Parallel()
	inBothFormats(t, onDisk, func(t *testing.T, v *victim) {
		bit := 8 * bytes.LastIndex(v.intact, []byte("min_time"))
		v.flip(v.path(), bit)
		_, err := v.readPages(lake.ReadOptions{})
		require.ErrorAs(t, err, new(*lake.UnreadableFileError))
		v.flip(v.path(), bit)
		_, err = v.readPages(lake.ReadOptions{})
		require.NoError(t, err)
	})
}

func TestAFlipAfterTheFetchIsFoundByConfirm(t *testing.T) {
	t.Parallel()
	inBothFormats(t, onDisk, func(t *testing.T, v *victim) {
		local, err := v.lake.Fetch(t.Context(), filecache.Refuse, v.file)
		require.NoError(t, err)
		defer local.Release()
		require.NoError(t, v.lake.Confirm(t.Context(), local, v.file))
		v.flip(v.path(), 100)
		require.ErrorAs(t, v.lake.Confirm(t.Context(), local, v.file), new(*lake.UnreadableFileError))
	})
}

// No reader needs a file's first bytes, so to overlook their damage is to show that the file was not read whole.
func TestANarrowReadAfterARestartDoesNotHashTheFile(t *testing.T) {
	t.Parallel()
	inBothFormats(t, onDisk, func(t *testing.T, v *victim) {
		readFooter := func() error {
			return v.lake.ReadFile(t.Context(), v.file, lake.ReadOptions{}, func(*pages.File) error { return nil })
		}
		// The footer of a small file shares its first block, so this one is made longer. Only its footer is read.
		v.intact = slices.Concat(make([]byte, 64<<10), v.intact)
		v.file.Size = int64(len(v.intact))
		v.file.Checksum = catalog.FormatChecksum(xxhash.Sum64(v.intact))
		require.NoError(t, os.WriteFile(v.path(), v.intact, 0o600))
		require.NoError(t, readFooter())
		require.NoError(t, v.lake.Close())

		v.flip(v.path(), 0)
		v.lake = laketest.Open(t, laketest.In(string(v.lake.Directory())))
		require.NoError(t, readFooter())
	})
}

func TestFlipsInABucketAndItsCacheOnServices(t *testing.T) {
	t.Parallel()
	s3 := servicetest.StartS3(t)
	inBucket := func(t *testing.T) laketest.Options {
		options := onDisk(t)
		options.Lake.Storage.S3 = s3.Fresh()
		return options
	}
	inBothFormats(t, inBucket, func(t *testing.T, v *victim) {
		byRanges := lake.ReadOptions{Fetching: lake.OnlyRanges}
		readSQL := v.duckDB()
		wantPages, err := v.readPages(byRanges)
		require.NoError(t, err)
		wantSQL, err := readSQL()
		require.NoError(t, err)
		random := rand.New(rand.NewPCG(1, 2))
		for range 20 {
			bit := random.IntN(8 * len(v.intact))
			local, err := v.lake.Fetch(t.Context(), filecache.Refuse, v.file)
			require.NoError(t, err)
			copyPath := local.Path(v.file.Key)
			local.Release()
			v.flip(copyPath, bit)
			got, err := v.readPages(byRanges)
			require.False(t, v.requireRightOrNamed(wantPages, got, err, bit), "a damaged copy is fetched again: %v", err)
			v.flip(copyPath, bit)
			got, err = readSQL()
			require.False(t, v.requireRightOrNamed(wantSQL, got, err, bit), "a damaged copy is fetched again: %v", err)

			damaged := bytes.Clone(v.intact)
			damaged[bit/8] ^= 1 << (bit % 8)
			require.NoError(t, blob.Put(t.Context(), v.lake.Store(), v.file.Key, damaged))
			require.NoError(t, os.Remove(copyPath))
			got, err = readSQL()
			require.True(t, v.requireRightOrNamed(wantSQL, got, err, bit))
			require.False(t, v.lake.IsLocal(v.file))
			got, err = v.readPages(byRanges)
			v.requireRightOrNamed(wantPages, got, err, bit)
			require.NoError(t, blob.Put(t.Context(), v.lake.Store(), v.file.Key, v.intact))
		}
	})
}
