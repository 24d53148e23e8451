package metrics

import (
	"regexp"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// maxStructure bounds a query's depth. The parser's time grows with the square of that, and it cannot be stopped.
const maxStructure = 8 << 10

// filling is what adds no depth: strings, comments and spaces.
var filling = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|#[^\r\n]*|\s+`)

// CheckSize comes before PromQL is parsed.
func CheckSize(promQL string) error {
	if len(promQL) > maxStructure && len(filling.ReplaceAllString(promQL, "")) > maxStructure {
		return errs.BadInput.Errorf("the query has more than %d characters outside its strings; simplify it", maxStructure)
	}
	return nil
}

// CheckInstant says why PromQL would not give one number for each series.
func CheckInstant(promQL string) error {
	if err := CheckSize(promQL); err != nil {
		return err
	}
	expression, err := syntax.ParseExpr(promQL)
	if err != nil {
		return errs.BadInput.Wrap(err)
	}
	kind := expression.Type()
	if kind != parser.ValueTypeVector && kind != parser.ValueTypeScalar {
		return errs.BadInput.Errorf("it gives a %s, and not one number for each series", parser.DocumentedType(kind))
	}
	return nil
}
