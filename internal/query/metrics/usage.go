package metrics

import (
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
)

// These labels keep apart what the aggregation above a selector is about to combine. No result has them.
const (
	senderLabel = "__tarn_sender__"
	layoutLabel = "__tarn_layout__"
)

// usage is what a query does with the series of one selector. It follows from the query's text alone.
type usage struct {
	// promoted is the labels that the query groups or joins them by. A series that lacks one takes it from its resource.
	promoted names
	// instant says that each step reads the latest sample, so that it matters when a stream has ended.
	instant bool
	// lookback is how old, in milliseconds, that sample may be. It is set when the selector is loaded.
	lookback int64
	// interleaved says that the samples of senders with the same labels may alternate in one series.
	// isRaw says that the answer then shows them so.
	interleaved, isRaw bool
	// onePerTarget says that a join needs one series at most for each job and instance.
	onePerTarget bool
	// apart says that an aggregation takes each sender as a series of its own.
	apart bool
	// combiner is the sum or the function that makes one histogram of several, and keepsBuckets says that le survives it.
	combiner     parser.Node
	keepsBuckets bool
}

// names is a set of label names, in order. It is shared, and so never changed.
type names []string

func (n names) with(more ...string) names {
	if !slices.ContainsFunc(more, func(name string) bool { return !n.has(name) }) {
		return n
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(n, more))))
}

func (n names) without(some ...string) names {
	if !slices.ContainsFunc(some, n.has) {
		return n
	}
	return slices.DeleteFunc(slices.Clone(n), names(nil).with(some...).has)
}

func (n names) has(name string) bool {
	_, found := slices.BinarySearch(n, name)
	return found
}

// usageFinder carries what each node needs down to the selectors beneath it.
type usageFinder struct {
	usages map[*labels.Matcher]usage
	// carriers has the operators that carry labels, with those of them that get their own names back there.
	carriers map[*parser.BinaryExpr]names
	// shown remembers the answers of shows.
	shown map[parser.Expr]names
}

// findUsages lists them by each selector's first matcher. It also completes the calls of info, and
// has each aggregation drop the labels that are Tarn's own.
func findUsages(expr parser.Expr) (map[*labels.Matcher]usage, map[*parser.BinaryExpr]names) {
	f := usageFinder{usages: map[*labels.Matcher]usage{}, carriers: map[*parser.BinaryExpr]names{}, shown: map[parser.Expr]names{}}
	isRaw := expr.Type() == parser.ValueTypeMatrix
	f.visit(expr, usage{interleaved: isRaw, isRaw: isRaw})
	return f.usages, f.carriers
}

// usageBytes bounds the memory of findUsages, for which each node may hold a few sets of all the names.
func usageBytes(expr parser.Expr) float64 {
	distinct := map[string]bool{}
	visitLabelNames(expr, func(name *string, _ bool) { distinct[*name] = true })
	nodes := 0
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		switch node.(type) {
		case *parser.AggregateExpr, *parser.BinaryExpr, *parser.Call:
			nodes++
		}
		return nil
	})
	const perName = 6*16 + 2*len(carriedPrefix)
	return float64(nodes * len(distinct) * perName)
}

// pointwise is the usage of an operand whose series each give one series of the result.
func (u usage) pointwise(promoted names) usage {
	return usage{promoted: promoted, apart: u.apart, combiner: u.combiner, keepsBuckets: u.keepsBuckets}
}

func (f usageFinder) visit(expr parser.Expr, use usage) {
	switch node := expr.(type) {
	case *parser.VectorSelector:
		use.instant = true
		f.usages[node.LabelMatchers[0]] = use
	case *parser.MatrixSelector:
		f.usages[node.VectorSelector.(*parser.VectorSelector).LabelMatchers[0]] = use
	case *parser.ParenExpr:
		f.visit(node.Expr, use)
	case *parser.StepInvariantExpr:
		f.visit(node.Expr, use)
	case *parser.UnaryExpr:
		f.visit(node.Expr, use.pointwise(use.promoted))
	case *parser.SubqueryExpr: // a sender need not have the same number at each of its steps
		f.visit(node.Expr, usage{promoted: use.promoted})
	case *parser.AggregateExpr:
		f.visitAggregation(node, use)
	case *parser.BinaryExpr:
		f.visitBinary(node, use)
	case *parser.Call:
		f.visitCall(node, use)
	}
}

func keepsSeries(node *parser.AggregateExpr) bool {
	return node.Op == parser.TOPK || node.Op == parser.BOTTOMK
}

func (f usageFinder) visitAggregation(node *parser.AggregateExpr, use usage) {
	f.visit(node.Param, usage{})
	var inner usage
	switch {
	case keepsSeries(node) && node.Without:
		inner.promoted = use.promoted
	case keepsSeries(node):
		inner.promoted = use.promoted.with(node.Grouping...)
	case node.Without:
		inner.promoted = use.promoted.without(node.Grouping...).without(carriedNames(node.Grouping)...)
		node.Grouping = append(node.Grouping, senderLabel, layoutLabel)
	default:
		inner.promoted = inner.promoted.with(node.Grouping...)
	}
	inner.apart = !keepsSeries(node)
	if node.Op == parser.SUM {
		inner.combiner = node
		inner.keepsBuckets = slices.Contains(node.Grouping, model.BucketLabel) != node.Without
	}
	f.visit(node.Expr, inner)
}

// sides gives the operand whose labels the result has, and then the other.
func sides(node *parser.BinaryExpr) (main, other parser.Expr) {
	if node.LHS.Type() == parser.ValueTypeScalar || node.VectorMatching != nil && node.VectorMatching.Card == parser.CardOneToMany {
		return node.RHS, node.LHS
	}
	return node.LHS, node.RHS
}

func (f usageFinder) visitBinary(node *parser.BinaryExpr, use usage) {
	main, other := sides(node)
	if other.Type() == parser.ValueTypeScalar {
		f.visit(main, use.pointwise(use.promoted))
		f.visit(other, usage{})
		return
	}
	matching := node.VectorMatching
	isOneToOne := matching.Card == parser.CardOneToOne
	wanted := use.promoted.without(matching.Include...).without(carriedNames(matching.Include)...)
	// Both sides must have the labels that they are matched by.
	matched := names(nil).with(matching.MatchingLabels...)
	if !matching.On {
		matched = f.shows(main).with(f.shows(other)...).with(matching.Include...).without(matching.MatchingLabels...)
		carried := wanted.without(matched...).without(matching.MatchingLabels...)
		if isOneToOne { // its result lacks what it ignores
			carried = carried.without(carriedNames(matching.MatchingLabels)...)
		}
		if len(carried) > 0 {
			f.carriers[node] = carried
		}
		wanted = wanted.without(carried...)
		matched = matched.with(carriedNames(carried)...)
	}
	ofMain := usage{promoted: matched.with(wanted...), apart: use.apart}
	ofOther := usage{promoted: matched.with(matching.Include...)}
	ofOther.onePerTarget = matching.On && !node.Op.IsSetOperator() && matched.has(model.InstanceLabel)
	switch {
	case node.Op == parser.LOR:
		ofOther = ofMain
	case isOneToOne:
		ofMain = ofOther
	case matching.On:
		ofMain = use.pointwise(ofMain.promoted)
	}
	if _, isSelector := other.(*parser.VectorSelector); isSelector && node.Op.IsSetOperator() {
		ofOther.apart = ofMain.apart // it would only be warned of that values which nothing reads were combined
	}
	if ofMain.apart && !matching.On {
		matching.MatchingLabels = append(matching.MatchingLabels, senderLabel)
	}
	f.visit(main, ofMain)
	f.visit(other, ofOther)
}

func (f usageFinder) visitCall(call *parser.Call, use usage) {
	inner := use.pointwise(use.promoted.with(labelsRead(call)...))
	switch call.Func.Name {
	case "scalar":
		inner = usage{}
	case "absent", "absent_over_time":
		inner = usage{interleaved: true}
	case "timestamp":
		inner = usage{promoted: use.promoted, interleaved: true}
	case "histogram_quantile", "histogram_fraction":
		inner = usage{promoted: use.promoted, combiner: call, keepsBuckets: true}
	case "info":
		f.visit(call.Args[0], inner)
		selector := completeInfo(call)
		f.visit(selector, usage{promoted: newInfoFilter(selector).names, interleaved: true})
		return
	}
	inner.interleaved = inner.interleaved || hasWrongModifier(call) // it is left for the engine to refuse
	for _, arg := range call.Args {
		if arg.Type() == parser.ValueTypeScalar {
			f.visit(arg, usage{})
		} else {
			f.visit(arg, inner)
		}
	}
}

func hasWrongModifier(call *parser.Call) bool {
	_, takesAnchored := promql.AnchoredSafeFunctions[call.Func.Name]
	_, takesSmoothed := promql.SmoothedSafeFunctions[call.Func.Name]
	return slices.ContainsFunc(call.Args, func(arg parser.Expr) bool {
		ranged, isRange := arg.(*parser.MatrixSelector)
		if !isRange {
			return false
		}
		selector := ranged.VectorSelector.(*parser.VectorSelector)
		return selector.Anchored && !takesAnchored || selector.Smoothed && !takesSmoothed
	})
}

// labelsRead is those from which a function builds another.
func labelsRead(call *parser.Call) (read []string) {
	var args parser.Expressions
	switch call.Func.Name {
	case "label_replace":
		args = call.Args[3:4]
	case "label_join":
		args = call.Args[3:]
	}
	for _, arg := range args {
		read = append(read, stringOf(arg))
	}
	return read
}

// shows is the labels that an expression promotes for its own sake, and that stay in its result.
func (f usageFinder) shows(expr parser.Expr) (shown names) {
	if known, isKnown := f.shown[expr]; isKnown || expr.Type() == parser.ValueTypeScalar {
		return known
	}
	switch node := expr.(type) {
	case *parser.AggregateExpr:
		if node.Without || keepsSeries(node) {
			shown = f.shows(node.Expr)
		}
		if !node.Without {
			shown = shown.with(node.Grouping...)
		} else if !keepsSeries(node) {
			shown = shown.without(node.Grouping...)
		}
	case *parser.BinaryExpr:
		main, other := sides(node)
		shown = f.shows(main)
		isOn := node.VectorMatching != nil && node.VectorMatching.On
		if isOn {
			shown = shown.with(node.VectorMatching.MatchingLabels...)
		}
		if !isOn || node.Op == parser.LOR {
			shown = shown.with(f.shows(other)...)
		}
	default:
		if call, isCall := node.(*parser.Call); isCall {
			shown = shown.with(labelsRead(call)...)
		}
		for child := range parser.ChildrenIter(node) {
			shown = shown.with(f.shows(child.(parser.Expr))...)
		}
	}
	f.shown[expr] = shown
	return shown
}
