package metrics

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/strutil"

	"github.com/tarnhq/tarn/internal/base/errs"
)

var syntax = parser.NewParser(parser.Options{EnableUnquotedUTF8Names: true, Functions: functions()})

// functions is Prometheus's, of whose experimental ones only info is on.
func functions() map[string]*parser.Function {
	all := maps.Clone(parser.Functions)
	info := *all["info"]
	info.Experimental = false
	all["info"] = &info
	return all
}

// measureText comes before PromQL is parsed, which compiles its matchers. It returns the memory that parsing takes.
func measureText(texts ...string) (bytes float64, err error) {
	var size textSize
	for _, text := range texts {
		if err := size.add(text); err != nil {
			return 0, err
		}
	}
	const perCharacter, perStructure = 8, 200
	return float64(size.length*perCharacter + size.structure*perStructure + size.patterns*patternUnitBytes), nil
}

// textSize is what can be measured of PromQL without parsing it.
type textSize struct {
	length int
	// structure is the characters outside strings, comments and spaces.
	structure int
	// patterns is the size of the matchers' regular expressions.
	patterns int
}

func (s *textSize) add(text string) error {
	s.length += len(text)
	if s.length > MaxLength {
		return errs.BadInput.Errorf("the query is longer than %d bytes", MaxLength)
	}
	var previous byte
	for text != "" {
		token := text[:tokenLength(text)]
		text = text[len(token):]
		switch token[0] {
		case '#', ' ', '\t', '\r', '\n':
			continue
		case '"', '\'', '`':
			if previous == '~' {
				pattern, _ := strutil.Unquote(token) // the parser will say what is wrong with it
				s.patterns += patternSize(pattern)
			}
		default:
			s.structure++
		}
		previous = token[0]
		if s.structure > maxStructure {
			return errs.BadInput.Errorf("the query has more than %d characters outside its strings; simplify it", maxStructure)
		}
		if s.patterns > maxPatternSize {
			return errPatternSize
		}
	}
	return nil
}

// tokenLength is that of the string or the comment with which text begins, or else 1.
func tokenLength(text string) int {
	switch quote := text[0]; quote {
	case '#':
		end := strings.IndexAny(text, "\r\n")
		if end >= 0 {
			return end
		}
	case '"', '\'', '`':
		for i := 1; i < len(text); i++ {
			if text[i] == quote {
				return i + 1
			}
			if text[i] == '\\' && quote != '`' {
				i++
			}
		}
	default:
		return 1
	}
	return len(text)
}

// checking lets one check run at a time, since checks are outside the memory that queries share.
var checking sync.Mutex

// Check says why PromQL could never run in this process, whatever is stored. A query of it fails with the same message.
func Check(promQL string) error {
	_, err := check(promQL)
	return err
}

// CheckInstant is Check for PromQL that must give one number for each series.
func CheckInstant(promQL string) error {
	kind, err := check(promQL)
	if err == nil && kind != parser.ValueTypeVector && kind != parser.ValueTypeScalar {
		return errs.BadInput.Errorf("it gives a %s, and not one number for each series", parser.DocumentedType(kind))
	}
	return err
}

func check(promQL string) (parser.ValueType, error) {
	checking.Lock()
	defer checking.Unlock()
	if err := checkText(promQL); err != nil {
		return parser.ValueTypeNone, err
	}
	expr, err := syntax.ParseExpr(promQL)
	if err != nil {
		return parser.ValueTypeNone, errs.BadInput.Wrap(err)
	}
	// A duration may be computed from the range and the step, so these are a usual panel's.
	now := time.Now()
	expr, err = promql.PreprocessExpr(expr, now.Add(-time.Hour), now, time.Minute)
	if err != nil {
		return parser.ValueTypeNone, errs.BadInput.Wrap(err)
	}
	return expr.Type(), costText(context.Background(), promQL, &parser.EvalStmt{Expr: expr, Start: now, End: now}, DefaultLimits)
}

// CheckSelector is Check for a selector of series.
func CheckSelector(selector string) error {
	checking.Lock()
	defer checking.Unlock()
	if err := checkText(selector); err != nil {
		return err
	}
	_, err := syntax.ParseMetricSelector(selector)
	return errs.BadInput.Wrap(err)
}

func checkText(text string) error {
	bytes, err := measureText(text)
	if bytes > float64(DefaultLimits.Memory) {
		return DefaultLimits.pastMemory()
	}
	return err
}

// admitText comes before a reading's PromQL is parsed.
func (r *reading) admitText(texts ...string) error {
	bytes, err := measureText(texts...)
	if err != nil {
		return err
	}
	return r.take(bytes)
}
