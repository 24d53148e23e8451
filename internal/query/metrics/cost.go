package metrics

import (
	"context"
	"fmt"
	"slices"

	"github.com/prometheus/prometheus/promql/parser"
)

// costing finds the most memory that the engine can need for an expression, and refuses what is past a limit.
//
// The engine's own limit counts samples, and often only once it has them. It counts no labels, no room that it sets
// aside, and no time between two looks at its deadline. So every query is costed twice before the engine has it:
//
//  1. From its text, as if each selector matched one short series. What fails here can never run.
//  2. With its selectors loaded. Each node gets an estimate, which is an upper bound, from those of its operands.
//
// A bound can be far above the truth: a join of series that are not known yet may pair each with every other.
// So before a node is refused, or is given far more than its operands, those are evaluated, and it is costed again from
// what they really are. Most queries never need that.
//
// What Tarn computes in the engine's place (tangles, layouts, carried labels and info) is computed on the way too. That counts its own
// memory as it goes, and leaves a selector of its results to be costed.
type costing struct {
	ctx    context.Context
	limits Limits
	// querier is nil while only the text is costed.
	querier  *querier
	lookback int64
	// textLength is that of the query, and depth that of the node being costed.
	textLength, depth int
	// patterns is the size of the regular expressions of label_replace.
	patterns int
	// longestLoop is the most work that a function does for one series.
	longestLoop float64
}

// newCosting is for a statement that is about to run. It computes the calls that Tarn does faster than the engine.
func newCosting(r *reading, statement *parser.EvalStmt) *costing {
	q := newQuerier(r)
	q.lookback = statement.LookbackDelta.Milliseconds()
	q.fail(r.take(usageBytes(statement.Expr)))
	if q.failure == nil {
		q.usages, q.carriers = findUsages(statement.Expr)
	}
	q.evaluateWindows(statement)
	q.rateCalls = findRateCalls(statement.Expr)
	return &costing{ctx: r.ctx, limits: r.limits, querier: q, lookback: q.lookback}
}

// costText refuses a statement that could not run on any data.
func costText(ctx context.Context, text string, statement *parser.EvalStmt, limits Limits) error {
	c := &costing{ctx: ctx, limits: limits, textLength: len(text)}
	_, err := c.of(statement.Expr, gridOf(statement))
	return err
}

// operand is an expression that a node evaluates first.
type operand struct {
	estimate
	// place is where the node keeps it.
	place *parser.Expr
	grid  grid
}

// formula estimates a node from its operands. Its peak leaves out what they hold.
type formula func(operands []operand) (estimate, error)

func (c *costing) of(expr parser.Expr, g grid) (estimate, error) {
	e, err := c.ofNode(expr, g)
	q := c.querier
	if err != nil || q == nil {
		return e, err
	}
	// Whether there is more to do is known once the node's selectors are loaded.
	operator, _ := expr.(*parser.BinaryExpr)
	carried := q.carriers[operator]
	delete(q.carriers, operator)
	switch {
	case carried != nil && q.hasCarried:
		err = c.matchCarried(operator, carried, g)
	case q.unaligned[expr]:
		delete(q.unaligned, expr)
		err = c.alignLayouts(expr, g)
	default:
		return e, nil
	}
	if err != nil {
		return e, err
	}
	return c.ofNode(expr, g)
}

func (c *costing) ofNode(expr parser.Expr, g grid) (estimate, error) {
	c.depth++
	defer func() { c.depth-- }()
	// The engine prints the query, and copies the text of each node into that of the node above it.
	err := checkWork(float64(c.depth*c.textLength)/4, "printing it", "Nest it less deeply, or shorten its strings")
	if err != nil {
		return estimate{}, err
	}
	switch node := expr.(type) {
	case *parser.ParenExpr:
		return c.of(node.Expr, g)
	case *parser.StringLiteral:
		return estimate{exact: true}, nil
	case *parser.NumberLiteral:
		return c.node(g, func([]operand) (estimate, error) { return oneSeries(g, 0), nil })
	case *parser.VectorSelector:
		return c.node(g, func([]operand) (estimate, error) { return c.instantSelector(node, g) })
	case *parser.MatrixSelector:
		return c.node(g, func([]operand) (estimate, error) { return c.rangeSelector(node, g) })
	case *parser.SubqueryExpr:
		inner, err := g.inside(node)
		if err != nil {
			return estimate{}, err
		}
		return c.node(inner, func(in []operand) (estimate, error) { return subquery(in[0]), nil }, &node.Expr)
	case *parser.StepInvariantExpr:
		return c.node(g.first(), func(in []operand) (estimate, error) { return repeated(in[0].estimate, g), nil }, &node.Expr)
	case *parser.UnaryExpr:
		return c.node(g, func(in []operand) (estimate, error) { return pointwise(in[0].estimate, g), nil }, &node.Expr)
	case *parser.BinaryExpr:
		return c.node(g, func(in []operand) (estimate, error) { return binary(node, in[0].estimate, in[1].estimate, g) }, &node.LHS, &node.RHS)
	case *parser.AggregateExpr:
		places := []*parser.Expr{&node.Expr}
		if node.Param != nil {
			places = []*parser.Expr{&node.Param, &node.Expr}
		}
		return c.node(g, func(in []operand) (estimate, error) { return c.aggregation(node, in[len(in)-1].estimate, g) }, places...)
	case *parser.Call:
		return c.call(node, g)
	default:
		return estimate{}, fmt.Errorf("the cost of a %T is not known", expr)
	}
}

// node costs a node whose operands all have one grid.
func (c *costing) node(g grid, cost formula, places ...*parser.Expr) (estimate, error) {
	operands := make([]operand, len(places))
	for i, place := range places {
		operands[i] = operand{place: place, grid: g}
	}
	return c.apply(cost, operands)
}

// apply takes the operands in the order in which the engine evaluates them.
func (c *costing) apply(cost formula, operands []operand) (e estimate, err error) {
	for i, o := range operands {
		operands[i].estimate, err = c.of(*o.place, o.grid)
		if err != nil {
			return e, err
		}
	}
	e, err = c.total(cost, operands)
	isSettled := err == nil && !c.isSuspect(e, operands)
	if isSettled || !slices.ContainsFunc(operands, c.canEvaluate) {
		return e, err
	}
	for i, o := range operands {
		if c.canEvaluate(o) {
			operands[i].estimate, err = c.evaluateNow(o)
			if err != nil {
				return e, err
			}
		}
	}
	return c.total(cost, operands)
}

// total adds to a node's own cost that of its operands, and checks it.
func (c *costing) total(cost formula, operands []operand) (estimate, error) {
	if err := c.ctx.Err(); err != nil {
		return estimate{}, err
	}
	e, err := cost(operands)
	if err != nil {
		return e, err
	}
	var held, peak float64
	for _, o := range operands {
		peak = max(peak, held+o.peak)
		held += o.held
		e.loaded += o.loaded
		e.notes += o.notes
		e.relabelWork = max(e.relabelWork, o.relabelWork)
	}
	e.peak = max(peak, held+e.peak)
	room := int(c.limits.Memory)
	if c.querier != nil {
		room = c.querier.reading.room()
	}
	if e.needs() > float64(room) {
		return e, c.limits.pastMemory()
	}
	return e, nil
}

// isSuspect reports that an estimate would keep much memory from other queries, and is probably far too high.
func (c *costing) isSuspect(e estimate, operands []operand) bool {
	var before float64
	for _, o := range operands {
		before += o.peak
	}
	return e.peak > 8*before && e.peak > float64(c.limits.Memory)/16
}

func withoutParentheses(expr parser.Expr) parser.Expr {
	for {
		parenthesized, is := expr.(*parser.ParenExpr)
		if !is {
			return expr
		}
		expr = parenthesized.Expr
	}
}

// stringOf is the value of an argument that the parser has found to be a string.
func stringOf(expr parser.Expr) string { return withoutParentheses(expr).(*parser.StringLiteral).Val }
