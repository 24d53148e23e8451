// Package texttable prints aligned tables of untrusted text.
package texttable

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/tarnhq/tarn/internal/base/printable"
)

const (
	gap = "  "
	// minWidth is the narrowest that a column is cut to. It fits a trace id.
	minWidth = 32
	// maxPadding keeps one huge value from padding every other line.
	maxPadding = 200
)

// Column is a heading and its alignment.
type Column struct {
	Name       string
	AlignRight bool
}

// Print writes a table. If fit is positive, the widest columns are cut until lines are about that wide.
func Print(to io.Writer, columns []Column, rows [][]string, fit int) error {
	lines := [][]string{make([]string, len(columns)), make([]string, len(columns))}
	for i, c := range columns {
		lines[0][i] = c.Name
	}
	lines = append(lines, rows...)
	widths := make([]int, len(columns))
	for n, line := range lines {
		lines[n] = make([]string, len(line))
		for i, cell := range line {
			lines[n][i] = printable.String(cell)
			widths[i] = max(widths[i], min(runewidth.StringWidth(lines[n][i]), max(maxPadding, fit)))
		}
	}
	if fit > 0 {
		narrow(widths, fit-len(gap)*(len(columns)-1))
	}
	for i, width := range widths {
		lines[1][i] = strings.Repeat("-", width)
	}
	out := bufio.NewWriter(to)
	for _, line := range lines {
		for i := range line {
			if fit > 0 {
				line[i] = runewidth.Truncate(line[i], widths[i], "…")
			}
			if columns[i].AlignRight {
				line[i] = runewidth.FillLeft(line[i], widths[i])
			} else {
				line[i] = runewidth.FillRight(line[i], widths[i])
			}
		}
		_, _ = out.WriteString(strings.TrimRight(strings.Join(line, gap), " ") + "\n") // Flush reports the error
	}
	return out.Flush()
}

func narrow(widths []int, total int) {
	for _, width := range widths {
		total -= width
	}
	for ; total < 0 && slices.Max(widths) > minWidth; total++ {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
}
