package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

func TestSQLCommand(t *testing.T) {
	t.Parallel()
	s := tarntest.New(t)
	require.Contains(t, s.Fail("sql", "SELECT 1"), "is Tarn running?")
	s.Start()
	const query = "SELECT 'a' || chr(27) AS text, 9007199254740993 AS n"
	require.Regexp(t, `text +n\n.*\na\\x1b +9007199254740993\n`, s.Run("sql", query))
	require.Contains(t, s.Run("sql", "--format", "json", query), `"rows":[["a\u001b",9007199254740993]]`)
	output, err := s.TryRun("\ufeffSELECT 1 AS n;\r\n", "sql", "--format", "csv")
	require.NoError(t, err)
	require.Equal(t, "n\n1\n", output)
	require.Contains(t, s.Fail("sql", "SET threads = 1"), "only SELECT")
	require.Contains(t, s.Fail("sql", "--snapshot", "9", "SELECT 1"), "snapshot 9")
}

func codeBlocks(t *testing.T, page, language string) (blocks []string) {
	text, err := os.ReadFile(inProject(page))
	require.NoError(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, match[1])
	}
	require.NotEmpty(t, blocks, page)
	return blocks
}

func TestDocumentedQueriesAnswerOnTheDemo(t *testing.T) {
	t.Parallel()
	s := tarntest.Start(t)
	s.Run("demo", "--once", "--history", "5m")
	s.Maintain("flush")
	require.Equal(t, "[[5]]", s.SQL("SELECT count(DISTINCT type) FROM metrics"))
	for _, page := range []string{"docs/demo.md", "docs/sql.md", "docs/runbook.md"} {
		for _, query := range codeBlocks(t, page, "sql") {
			require.NotEqual(t, "[]", s.SQL(query), query)
		}
	}
}

func TestStockDuckDBAttachesAsTheREADMESays(t *testing.T) {
	duckDB := os.Getenv("TARN_DUCKDB")
	if duckDB == "" {
		t.Skip("needs TARN_DUCKDB to name a DuckDB that has the ducklake and sqlite extensions")
	}
	s, sent := tarntest.Start(t), map[otlpdata.Signal][]otlpdata.Request{}
	send := func(size int) {
		for _, signal := range telemetrytest.Signals {
			g := telemetrytest.NewGenerator(uint64(size))
			g.Start = time.Now().Add(-g.Spread)
			request := g.Request(signal, size)
			s.Send(request)
			sent[signal] = append(sent[signal], request)
		}
		s.Maintain("flush")
	}
	send(1000)
	send(60)
	s.Maintain("cycle") // merged files, beside ended ones and ended inlined rows
	send(1001)          // fresh files
	send(61)            // inlined rows
	attach := regexp.MustCompile(`ATTACH 'ducklake:sqlite:.*;`).FindString(strings.Join(codeBlocks(t, "README.md", "sql"), ""))
	writable := strings.Replace(attach, " (READ_ONLY)", "", 1)
	require.NotEqual(t, attach, writable)
	for _, change := range []string{
		"CHECKPOINT tarn", "DELETE FROM tarn.logs", "UPDATE tarn.logs SET body = 'changed'", "INSERT INTO tarn.logs FROM tarn.logs",
		"DROP TABLE tarn.logs", "ALTER TABLE tarn.logs ADD COLUMN extra INTEGER", "CALL ducklake_flush_inlined_data('tarn')",
		"CALL ducklake_merge_adjacent_files('tarn')", "CALL ducklake_expire_snapshots('tarn', older_than => now())",
	} {
		command := exec.Command(duckDB, "-c", writable+change)
		command.Dir = filepath.Dir(s.DataDir)
		output, err := command.CombinedOutput()
		require.Error(t, err, "%s: %s", change, output)
	}
	s.Run("verify")
	for signal, requests := range sent {
		table, result := telemetrytest.TableOf(signal), filepath.Join(t.TempDir(), "result.parquet")
		// DuckDB 1.5's own dictionaries would turn 0 into -0.
		command := exec.Command(duckDB, "-c", fmt.Sprintf("%s COPY (FROM tarn.%s) TO '%s' (DICTIONARY_SIZE_LIMIT 0)", attach, table.Name, result))
		command.Dir = filepath.Dir(s.DataDir)
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		got := telemetrytest.RecordsIn(t, telemetrytest.ReadResult(t, table, must(os.ReadFile(result))))
		telemetrytest.RequireEqual(t, telemetrytest.RecordsOf(t, requests...), got, signal)
	}
}
