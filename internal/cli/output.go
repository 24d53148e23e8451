package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"

	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/cli/texttable"
	"github.com/tarnhq/tarn/internal/control/access"
)

const timeLayout = "2006-01-02T15:04:05.000Z07:00"

func printJSON(out io.Writer, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(out, printable.JSON(string(text)))
	return err
}

// printJSONLine is printJSON on one line.
func printJSONLine(out io.Writer, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(out, printable.JSON(string(text)))
	return err
}

// printLine ignores a failure to write, since there would be nowhere to report it.
func printLine(out io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(out, format+"\n", args...)
}

// count spells a number of things, as in "1 file" and "1,200 rows".
func count(n int64, thing string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), thing, "")
}

// verbFor gives a verb in the past, or in the conditional for a dry run.
func verbFor(dryRun bool, past, plain string) string {
	if dryRun {
		return "Would " + plain
	}
	return past
}

func formatTenant(tenant string) string {
	return strings.Replace(tenant, access.AllTenants, "all tenants", 1)
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Format(time.RFC3339)
}

// printAsTable returns the print function of an operation whose result is a list.
func printAsTable[Row any](header []string, cells func(Row) []string) func(io.Writer, []Row) {
	return func(out io.Writer, all []Row) {
		var lines [][]string
		for _, row := range all {
			lines = append(lines, cells(row))
		}
		columns := make([]texttable.Column, len(header))
		for i, name := range header {
			columns[i].Name = name
		}
		_ = texttable.Print(out, columns, lines, 0) // as in printLine
	}
}

// terminalWidth is 0 for anything but a terminal.
func terminalWidth(stream any) int {
	const fallback = 80
	file, isFile := stream.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return fallback
}
