package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

// changesNoFile keeps each file as its flush wrote it, and each request in the log until a flush is asked for.
var changesNoFile = []string{
	"--set", "extensions.maintenance.merge_interval=1h", "--set", "extensions.maintenance.retention.max_age=0",
	"--set", "exporters.ducklake.flush_interval=1h", "--set", "exporters.ducklake.inline_rows=0",
}

// flipSample flips seeded bits of a file while Tarn runs, half of them in or near its footer, and keeps its time of modification.
func flipSample(t *testing.T, s *tarntest.Server, path string, calls ...string) {
	caller := s.Nobody()
	want := map[string]string{}
	for _, call := range calls {
		want[call] = answerIn(caller.Expect(call, http.StatusOK, "").Body)
	}
	intact, modified := must(os.ReadFile(path)), must(os.Stat(path)).ModTime()
	write := func(content []byte) {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		require.NoError(t, os.Chtimes(path, modified, modified))
	}
	random := rand.New(rand.NewPCG(1, 2))
	footer := int(binary.LittleEndian.Uint32(intact[len(intact)-8:]))
	for flip := range 30 {
		at := len(intact) - 1 - random.IntN([]int{len(intact), footer + 500}[flip%2])
		damaged := bytes.Clone(intact)
		damaged[at] ^= 1 << random.IntN(8)
		write(damaged)
		for _, call := range calls {
			reply := caller.Do(call)
			if reply.Status == http.StatusOK {
				require.Equal(t, want[call], answerIn(reply.Body), "byte %d: %s", at, call)
			} else {
				require.Contains(t, reply.Body, filepath.Base(path), "byte %d: %s", at, call)
			}
		}
	}
	caller.Expect(calls[0], http.StatusInternalServerError, filepath.Base(path))
	write(intact)
	for _, call := range calls {
		require.Equal(t, want[call], answerIn(caller.Expect(call, http.StatusOK, "").Body), "the file was put right")
	}
}

// answerIn leaves out how long a reply took.
func answerIn(body string) string {
	answer, _, _ := strings.Cut(body, `"stats":`)
	return answer
}

func TestAFlippedBitGivesTheRightAnswerOrNamesTheFile(t *testing.T) {
	t.Parallel()
	s := tarntest.New(t, changesNoFile...)
	stored := must(zip.OpenReader(inProject("testdata/format-1/directory.zip")))
	defer stored.Close()
	require.NoError(t, os.CopyFS(filepath.Join(s.DataDir, "telemetry"), must(fs.Sub(stored, "data/telemetry"))))
	logFiles := func() []string {
		return must(filepath.Glob(s.DataDir + "/telemetry/parquet/main/logs/*/*/*/*.parquet"))
	}
	old := logFiles()[0]
	s.Start()
	s.Send(storedGenerator(77).Request(otlpdata.Logs, 50))
	s.Maintain("flush", "rollup")
	written := slices.Max(must(filepath.Glob(filepath.Dir(old) + "/*.parquet")))
	require.NotEqual(t, old, written)
	for _, path := range []string{old, written} {
		flipSample(t, s, path, tarntest.Query("SELECT sum(hash(logs))::TEXT FROM logs"),
			"GET /api/v1/logs?limit=1000&"+storedHour,                  // from pages
			"GET /api/v1/logs?limit=1000&filter=service~.&"+storedHour) // from DuckDB
	}
}

func TestTheRollupsCountNoDamagedFile(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t, changesNoFile...)
	s.Send(telemetrytest.NamedLogs("shop", 50, time.Now().Add(-10*time.Minute)))
	s.Stop()
	path := must(filepath.Glob(s.DataDir + "/telemetry/parquet/main/logs/*/*/*/*.parquet"))[0]
	intact := must(os.ReadFile(path))
	damaged := bytes.Clone(intact)
	damaged[bytes.LastIndex(damaged, []byte("shop"))] ^= 1 // a bound in the footer
	require.NoError(t, os.WriteFile(path, damaged, 0o600))
	require.NoError(t, os.RemoveAll(filepath.Join(s.DataDir, "query")))
	s.Start()
	require.Contains(t, s.Fail("maintain", "rollup"), filepath.Base(path))
	require.NoError(t, os.WriteFile(path, intact, 0o600))
	s.Maintain("rollup")
	require.Contains(t, s.Get("/api/v1/services?from=now-1h"), `"logs":50`)
}

const frameHeader = 32

// frameEnds walks a segment of the write-ahead log.
func frameEnds(segment []byte) (ends []int) {
	for at := 0; at < len(segment); {
		at += frameHeader + int(binary.LittleEndian.Uint32(segment[at+4:]))
		ends = append(ends, at)
	}
	return ends
}

// killedWithLog returns a stopped server whose one segment holds 100 acknowledged requests.
func killedWithLog(t *testing.T) (s *tarntest.Server, segment string) {
	s = tarntest.Start(t, changesNoFile...)
	for i := range 100 {
		s.Send(telemetrytest.NamedLogs(fmt.Sprint("r", i), 1, time.Now()))
	}
	s.Kill()
	segments := must(filepath.Glob(s.DataDir + "/telemetry/wal/*.wal"))
	require.Len(t, segments, 1)
	return s, segments[0]
}

func TestAcknowledgedRequestsThatTheLogHasLostStopTheStart(t *testing.T) {
	t.Parallel()
	s, segment := killedWithLog(t)
	intact := must(os.ReadFile(segment))
	ends := frameEnds(intact)
	lastDamaged := bytes.Clone(intact)
	lastDamaged[len(intact)-1] ^= 1

	require.NoError(t, os.Remove(segment))
	require.Contains(t, s.Fail(s.Args...), filepath.Base(segment)+" is missing: 100 acknowledged request(s)")
	for _, c := range []struct {
		content []byte
		lost    int
	}{{nil, 100}, {lastDamaged, 1}, {intact[:ends[69]], 30}, {intact[:ends[49]+49], 50}} {
		require.NoError(t, os.WriteFile(segment, c.content, 0o600))
		output := s.Fail(s.Args...)
		require.Contains(t, output, fmt.Sprintf(": %d acknowledged request(s) cannot be read (numbers %d to 100, the last at ", c.lost, 101-c.lost))
		require.Contains(t, output, "salvage_wal=true")
	}

	s.Args = slices.Concat(changesNoFile, []string{"--set", "extensions.lake.salvage_wal=true"})
	s.Start()
	require.Regexp(t, `Acknowledged requests are lost.*50 acknowledged request`, s.Log())
	require.Equal(t, "[[50]]", s.SQL("SELECT count(*) FROM logs"))
	s.Kill()
	s.Args = changesNoFile
	s.Start() // an accepted loss is not reported again
}

func TestALogOfAnUnknownVersionStopsEverythingAndIsLeftAlone(t *testing.T) {
	t.Parallel()
	s, segment := killedWithLog(t)
	intact := must(os.ReadFile(segment))
	writer, _, _ := strings.Cut(filepath.Base(segment), ".")
	castagnoli := crc32.MakeTable(crc32.Castagnoli)
	contents := func() map[string]string {
		found, data := map[string]string{}, os.DirFS(s.DataDir)
		require.NoError(t, fs.WalkDir(data, ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && path != "lock" {
				found[path] = fmt.Sprint(crc32.ChecksumIEEE(must(fs.ReadFile(data, path))))
			}
			return err
		}))
		return found
	}
	for name, at := range map[string]int{"a frame of version": 3, "a record of version": frameHeader} {
		newer := bytes.Clone(intact)
		last := newer[frameEnds(intact)[98]:]
		last[at] = '9'
		binary.LittleEndian.PutUint32(last[24:], crc32.Checksum(last[frameHeader:], castagnoli))
		binary.LittleEndian.PutUint32(last[28:], crc32.Checksum(slices.Concat([]byte(writer), last[:28]), castagnoli))
		require.NoError(t, os.WriteFile(segment, newer, 0o600))
		before := contents()
		for _, args := range [][]string{nil, {"--set", "extensions.lake.salvage_wal=true"}, {"repair", "rebuild-catalog"}} {
			require.Regexp(t, name+".*needs a newer Tarn", s.Fail(args...))
		}
		require.Equal(t, before, contents())
	}
}
