package metrics

import (
	"regexp"
	resyntax "regexp/syntax"
	"slices"
	"strconv"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/tarnhq/tarn/internal/base/bytesize"
)

// lookUpWork is that of the search for so many names among the labels of every series.
func lookUpWork(names int, labelBytes float64) float64 {
	const bytesPerLabel = 16
	return float64(names) * labelBytes / bytesPerLabel
}

func checkLookUps(names int, labelBytes float64) error {
	return checkWork(lookUpWork(names, labelBytes), "finding the labels that it names", "Name fewer, or add label matchers")
}

// relabel is the result of a function that sets one label, in place.
func relabel(call *parser.Call, in estimate, work, total, longest float64) (estimate, error) {
	work += in.relabelWork
	if err := checkWork(work, call.Func.Name, "Simplify it, nest it less deeply, or add label matchers"); err != nil {
		return estimate{}, err
	}
	if longest > maxLabelBytes {
		return estimate{}, pastLimit("label length", "%s could build a value of more than %s. Give it fewer or shorter parts",
			call.Func.Name, bytesize.Size(maxLabelBytes))
	}
	out := in.withLabel(stringOf(call.Args[1]), total, longest)
	// A value is copied twice on its way into the labels, and the points of series that become equal are copied together.
	return estimate{
		extent:      out,
		held:        in.held + out.labelBytes,
		peak:        out.labelBytes + 2*longest + in.series*stepSeriesBytes,
		relabelWork: work,
	}, nil
}

func labelJoin(call *parser.Call, in estimate) (estimate, error) {
	sources := call.Args[3:]
	longest := float64(len(stringOf(call.Args[2])) * max(len(sources)-1, 0))
	total := in.series * longest
	for _, source := range sources {
		ofAll, ofOne := in.sizeOfLabel(stringOf(source))
		total += ofAll
		longest += ofOne
	}
	return relabel(call, in, lookUpWork(len(sources), in.labelBytes), total, longest)
}

// replacement is what the text of a call of label_replace says of its cost.
type replacement struct {
	call *parser.Call
	// patternSize is what it costs to compile the regular expression, and instructions what it costs to match a byte.
	patternSize, instructions int
	groups                    int
	// copies is how many times the new value can hold each byte of the source.
	copies int
}

// groupReference is one in a template of package regexp.
var groupReference = regexp.MustCompile(`\$\{?([\pL\p{Nd}_]+)`)

func newReplacement(call *parser.Call) replacement {
	size, tree := parsePattern("(?s:" + stringOf(call.Args[4]) + ")") // as the engine has it, where ")(" is a pattern too
	r := replacement{call: call, patternSize: size}
	if tree == nil || size > maxPatternSize { // it is refused, here or by the engine
		return r
	}
	program, _ := resyntax.Compile(tree.Simplify()) // it never fails
	r.instructions = len(program.Inst)
	r.groups = tree.MaxCap()
	// Groups that are apart from each other, and are each used once, only rearrange the source.
	apart := !hasNestedGroups(tree, false)
	used := make([]bool, r.groups+1)
	template := stringOf(call.Args[2])
	for {
		at := groupReference.FindStringSubmatchIndex(template)
		if at == nil {
			break
		}
		group, _ := strconv.Atoi(template[at[2]:at[3]]) // a name counts as 0, the whole source
		template = template[at[1]:]
		if group <= r.groups {
			r.copies++
			apart = apart && group > 0 && !used[group]
			used[group] = true
		}
	}
	if apart {
		r.copies = min(r.copies, 1)
	}
	return r
}

func hasNestedGroups(tree *resyntax.Regexp, inGroup bool) bool {
	isGroup := tree.Op == resyntax.OpCapture
	return isGroup && inGroup || slices.ContainsFunc(tree.Sub, func(sub *resyntax.Regexp) bool { return hasNestedGroups(sub, inGroup || isGroup) })
}

func (r replacement) apply(in estimate) (estimate, error) {
	total, longest := in.sizeOfLabel(stringOf(r.call.Args[3]))
	template := float64(len(stringOf(r.call.Args[2])))
	// Each instruction may have a thread at each byte, and each thread has its own copy of the groups' positions.
	positions := float64(r.groups+1) * 16
	work := float64(r.instructions)*(1+positions/256)*(total+in.series) + in.series*template
	copies := float64(r.copies)
	e, err := relabel(r.call, in, work, in.series*template+copies*total, template+copies*longest)
	e.peak += float64(r.patternSize) * (patternUnitBytes + 2*positions)
	return e, err
}
