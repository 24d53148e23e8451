package tools

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tarnhq/tarn/internal/query/explore"
)

// childrenOf gives the indexes of each span's children. The spans are depth first.
func childrenOf(spans []explore.Span) [][]int {
	children := make([][]int, len(spans))
	var open []int
	for i, span := range spans {
		open = append(open[:span.Depth], i)
		if span.Depth > 0 {
			children[open[span.Depth-1]] = append(children[open[span.Depth-1]], i)
		}
	}
	return children
}

// pathStep is the spans of one operation on the critical path. The line is of the one that took longest.
type pathStep struct {
	spanLine
	Count int `json:"count"`
	// Own is how long the trace waited on these spans themselves, and not on their children.
	Own figure `json:"own_ms"`

	longest int64
}

// interval is the part of a span, at an index of its trace, that lies within its ancestors.
type interval struct {
	index    int
	from, to int64
}

// criticalPath lists the operations that the trace waited on, by the time that each itself took. It does not recurse,
// since a chain of spans can be very long.
func criticalPath(spans []explore.Span) []*pathStep {
	root := 0
	for i, span := range spans {
		if span.Depth == 0 && span.DurationNs > spans[root].DurationNs {
			root = i
		}
	}
	var path []*pathStep
	children := childrenOf(spans)
	steps := map[[2]string]*pathStep{}
	pending := []interval{{root, spans[root].OffsetNs, spans[root].OffsetNs + spans[root].DurationNs}}
	for len(pending) > 0 {
		parent := pending[0]
		awaited, own := awaitedChildren(spans, parent, children[parent.index])
		pending = append(pending[1:], awaited...)

		span := spans[parent.index]
		key := [2]string{span.Service, span.Name}
		if steps[key] == nil {
			steps[key] = &pathStep{longest: -1}
			path = append(path, steps[key])
		}
		step := steps[key]
		step.Count++
		step.Own += millis(own)
		if own > step.longest {
			step.spanLine = lineOf(span)
			step.longest = own
		}
	}
	slices.SortStableFunc(path, func(a, b *pathStep) int { return cmp.Compare(b.Own, a.Own) })
	return path
}

// awaitedChildren follows the trace page's rule: from a span's end, back through the child that finished last, then the
// one that finished last before that began. Nothing waits for a consumer. own is the time that those children leave.
func awaitedChildren(spans []explore.Span, parent interval, children []int) (awaited []interval, own int64) {
	within := each(children, func(i int) interval {
		return interval{i, max(parent.from, spans[i].OffsetNs), min(parent.to, spans[i].OffsetNs+spans[i].DurationNs)}
	})
	slices.SortStableFunc(within, func(a, b interval) int { return cmp.Compare(b.to, a.to) })
	own = parent.to - parent.from
	cursor := parent.to
	for _, child := range within {
		if child.to <= cursor && child.from < child.to && spans[child.index].Kind != "consumer" {
			awaited = append(awaited, child)
			own -= child.to - child.from
			cursor = child.from
		}
	}
	return awaited, own
}

// failure is the failed spans of one operation that say the same. The line is of the first.
type failure struct {
	spanLine
	Count     int    `json:"count"`
	Message   string `json:"message,omitempty"`
	Exception string `json:"exception,omitempty"`
}

// failuresOf lists the deepest first, since those above them mostly pass their errors on.
func failuresOf(spans []explore.Span) []*failure {
	var failures []*failure
	seen := map[[4]string]*failure{}
	for _, span := range spans {
		if span.Status != "error" {
			continue
		}
		f := &failure{spanLine: lineOf(span), Message: span.StatusMessage}
		for _, event := range span.Events {
			if event.Name == "exception" {
				f.Exception = gjson.GetBytes(event.Attributes, `exception\.type`).Str + ": " + gjson.GetBytes(event.Attributes, `exception\.message`).Str
			}
		}
		key := [4]string{f.Service, f.Name, f.Message, f.Exception}
		if seen[key] == nil {
			seen[key] = f
			failures = append(failures, f)
		}
		seen[key].Count++
	}
	slices.SortStableFunc(failures, func(a, b *failure) int { return b.Depth - a.Depth })
	return failures
}
