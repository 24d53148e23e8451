package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/cli/texttable"
)

// terminalRows is where a table on a terminal stops, unless --max-rows says otherwise.
const terminalRows = 1000

func newSQLCommand() *cobra.Command {
	var request httpapi.SQLRequest
	var snapshot int64
	var format string
	command := &cobra.Command{
		Use:   "sql [QUERY]",
		Short: "Run a SELECT on a running Tarn",
		Long:  "Run one SELECT over spans, logs and metrics on the Tarn at TARN_HTTP. With no QUERY, or -, it is read from standard input.",
		Example: `  tarn sql "SELECT service, count(*) FROM spans WHERE time > now() - INTERVAL 1 HOUR GROUP BY ALL"
  tarn sql --format csv < query.sql > result.csv`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			query, err := readQuery(args, command.InOrStdin())
			if err != nil {
				return err
			}
			request.SQL = query
			if command.Flags().Changed("snapshot") {
				request.Snapshot = &snapshot
			}
			return runSQL(command, request, format)
		},
	}
	command.Flags().StringVar(&format, "format", "table", "table, json, csv or parquet")
	command.Flags().Int64Var(&snapshot, "snapshot", 0, "read this snapshot, not the newest")
	command.Flags().Int64Var(&request.MaxRows, "max-rows", 0, "stop after this many rows")
	command.Flags().BoolVar(&request.Spreadsheet, "spreadsheet", false, "in CSV, keep text from running as a formula")
	return command
}

func readQuery(args []string, stdin io.Reader) (string, error) {
	if len(args) == 1 && args[0] != "-" {
		return args[0], nil
	}
	if len(args) == 0 && terminalWidth(stdin) > 0 {
		return "", errors.New(`give a query, as in: tarn sql "SELECT count(*) FROM spans"`)
	}
	return readText(stdin)
}

func runSQL(command *cobra.Command, request httpapi.SQLRequest, format string) error {
	out := command.OutOrStdout()
	width := terminalWidth(out)
	switch {
	case format == "parquet" && width > 0:
		return errors.New("the Parquet format is binary; redirect the output to a file")
	case format == "json" || format == "csv" || format == "parquet":
		request.Format = format
	case format != "table":
		return fmt.Errorf("--format is %q and must be table, json, csv or parquet", format)
	case width > 0 && request.MaxRows == 0:
		request.MaxRows = terminalRows
	}
	reply, err := apiClient().Post(command.Context(), "/api/v1/sql", request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	switch {
	case format == "table":
		err = printTable(out, reply.Body, width)
	case width > 0:
		err = copyPrintable(out, reply.Body)
	default:
		_, err = io.Copy(out, reply.Body)
	}
	if err != nil {
		return fmt.Errorf("the result is incomplete: %w", err)
	}
	if reply.Header.Get(httpapi.TruncatedHeader) == "true" {
		command.PrintErrln("The result was truncated. Narrow the query, or raise --max-rows or the query extension's max_rows.")
	}
	return nil
}

var numericType = regexp.MustCompile(`^(U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|FLOAT|DOUBLE|DECIMAL\(.*\))$`)

func printTable(out io.Writer, body io.Reader, width int) error {
	var result httpapi.SQLResponse
	if err := json.NewDecoder(body).Decode(&result); err != nil {
		return err
	}
	columns := make([]texttable.Column, len(result.Columns))
	for i, c := range result.Columns {
		columns[i] = texttable.Column{Name: c.Name, AlignRight: numericType.MatchString(c.Type)}
	}
	rows := make([][]string, len(result.Rows))
	for n, row := range result.Rows {
		for _, cell := range row {
			text := string(cell)
			if text == "null" {
				text = "NULL"
			} else if bytes.HasPrefix(cell, []byte(`"`)) {
				_ = json.Unmarshal(cell, &text) // the decoder has checked it
			}
			rows[n] = append(rows[n], text)
		}
	}
	return texttable.Print(out, columns, rows, width)
}

// copyPrintable keeps escape sequences in telemetry from reaching a terminal.
func copyPrintable(out io.Writer, body io.Reader) error {
	text, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(text)) {
		if _, err := fmt.Fprintln(out, printable.String(strings.TrimSuffix(line, "\n"))); err != nil {
			return err
		}
	}
	return nil
}
