package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"github.com/tarnhq/tarn/internal/api/httpapi"
	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/query/explore"
)

func newTraceCommand() *cobra.Command {
	command := &cobra.Command{
		Use:          "trace ID",
		Short:        "Print a trace as a waterfall",
		Args:         cobra.ExactArgs(1),
		SilenceUsage: true,
		Long:         "Print a trace of the Tarn at TARN_HTTP as a waterfall, with its logs. ID is hex digits, or a traceparent header.",
	}
	asJSON := command.Flags().Bool("json", false, "print the whole trace as JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		id, err := explore.ParseTraceID(args[0])
		if err != nil {
			return err
		}
		var trace explore.Trace
		if err := apiClient().Get(command.Context(), httpapi.TracesPath+"/"+id, &trace); err != nil {
			return err
		}
		if *asJSON {
			return printJSONLine(command.OutOrStdout(), trace)
		}
		printWaterfall(command.OutOrStdout(), trace, cmp.Or(terminalWidth(command.OutOrStdout()), 120))
		return nil
	}
	return command
}

func printWaterfall(out io.Writer, t explore.Trace, width int) {
	printLine(out, "Trace %s at %s took %s: %s in %s, %s.", t.TraceID, t.Start.Format(timeLayout), shortDuration(t.DurationNs),
		count(int64(t.SpanCount), "span"), count(int64(len(t.Services)), "service"), count(int64(t.ErrorCount), "error"))
	if t.Incomplete {
		printLine(out, "It is incomplete: a span marked ? lacks its parent.")
	}
	printSpans(out, t, width)
	if len(t.Logs) > 0 {
		printLine(out, "")
	}
	for _, log := range t.Logs {
		printLine(out, "%s", logLine(log))
	}
	if t.LogsTruncated {
		printLine(out, "It has more logs: tarn logs --from %s trace_id=%s", t.Start.Format(time.DateOnly), t.TraceID)
	}
}

const (
	// maxIndent keeps a long chain of spans from pushing their names off the screen.
	maxIndent     = 12
	durationWidth = 8
	minBarWidth   = 10
)

// printSpans gives each span a line: its label, its duration, a ! if it failed, and a bar that shows when it ran.
func printSpans(out io.Writer, t explore.Trace, width int) {
	labels := make([]string, len(t.Spans))
	labelWidth := 0
	for i, span := range t.Spans {
		labels[i] = spanLabel(span)
		labelWidth = max(labelWidth, runewidth.StringWidth(labels[i]))
	}
	labelWidth = min(labelWidth, width*11/20)
	barWidth := max(width-labelWidth-durationWidth-len("  ! "), minBarWidth)
	column := func(ns int64) int {
		return int(math.Round(float64(ns) / float64(max(t.DurationNs, 1)) * float64(barWidth)))
	}
	for i, span := range t.Spans {
		label := runewidth.FillRight(runewidth.Truncate(labels[i], labelWidth, "…"), labelWidth)
		from := min(column(span.OffsetNs), barWidth-1)
		to := max(column(span.OffsetNs+span.DurationNs), from+1)
		bar := strings.Repeat(" ", from) + strings.Repeat("█", to-from)
		failed := span.Status == "error"
		mark := " "
		if failed {
			mark = "!"
		}
		printLine(out, "%s %*s %s %s", label, durationWidth, shortDuration(span.DurationNs), mark, bar)
		if failed && span.StatusMessage != "" {
			message := indent(span) + "  ! " + printable.String(span.StatusMessage)
			printLine(out, "%s", runewidth.Truncate(message, width, "…"))
		}
	}
}

func indent(span explore.Span) string { return strings.Repeat("  ", min(span.Depth, maxIndent)) }

func spanLabel(span explore.Span) string {
	name := printable.String(span.Service + " " + span.Name)
	if span.Detached {
		name = "? " + name
	}
	return indent(span) + name
}

func shortDuration(ns int64) string {
	switch d := time.Duration(ns); {
	case d < time.Millisecond:
		return fmt.Sprintf("%.0fµs", float64(d)/1e3)
	case d < time.Second:
		return fmt.Sprintf("%.1fms", float64(d)/1e6)
	default:
		return fmt.Sprintf("%.2fs", d.Seconds())
	}
}
