package cli

import (
	"cmp"
	"encoding/json"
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
		Use: "trace ID", Short: "Print a trace as a waterfall", Args: cobra.ExactArgs(1), SilenceUsage: true,
		Long: "Print a trace of the Tarn at TARN_HTTP as a waterfall, with its logs. ID is hex digits, or a traceparent header.",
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
			return json.NewEncoder(command.OutOrStdout()).Encode(trace)
		}
		printWaterfall(command.OutOrStdout(), trace, cmp.Or(terminalWidth(command.OutOrStdout()), 120))
		return nil
	}
	return command
}

func printWaterfall(out io.Writer, t explore.Trace, width int) {
	// Past maxIndent a chain would push its names off the screen.
	const maxIndent, durationWidth, minBar = 12, 8, 10
	say(out, "Trace %s at %s took %s: %s in %s, %s.", t.TraceID, t.Start.Format(timeLayout), shortDuration(t.DurationNs),
		count(int64(t.SpanCount), "span"), count(int64(len(t.Services)), "service"), count(int64(t.ErrorCount), "error"))
	if t.Incomplete {
		say(out, "It is incomplete: a span marked ? lacks its parent.")
	}
	labels, labelWidth := make([]string, len(t.Spans)), 0
	for i, span := range t.Spans {
		labels[i] = strings.Repeat("  ", min(span.Depth, maxIndent)) + map[bool]string{true: "? "}[span.Detached] + printable.String(span.Service+" "+span.Name)
		labelWidth = min(max(labelWidth, runewidth.StringWidth(labels[i])), width*11/20)
	}
	barWidth := max(width-labelWidth-durationWidth-len("  ! "), minBar)
	column := func(ns int64) int {
		return int(math.Round(float64(ns) / float64(max(t.DurationNs, 1)) * float64(barWidth)))
	}
	for i, span := range t.Spans {
		from := min(column(span.OffsetNs), barWidth-1)
		bar := strings.Repeat(" ", from) + strings.Repeat("█", max(1, column(span.OffsetNs+span.DurationNs)-from))
		say(out, "%s %*s %s %s", runewidth.FillRight(runewidth.Truncate(labels[i], labelWidth, "…"), labelWidth),
			durationWidth, shortDuration(span.DurationNs), cmp.Or(map[string]string{"error": "!"}[span.Status], " "), bar)
		if span.Status == "error" && span.StatusMessage != "" {
			say(out, "%s", runewidth.Truncate(strings.Repeat("  ", min(span.Depth, maxIndent)+1)+"! "+printable.String(span.StatusMessage), width, "…"))
		}
	}
	if len(t.Logs) > 0 {
		say(out, "")
	}
	for _, log := range t.Logs {
		say(out, "%s", logLine(log))
	}
	if t.LogsTruncated {
		say(out, "It has more logs: tarn logs --from %s trace_id=%s", t.Start.Format(time.DateOnly), t.TraceID)
	}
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
