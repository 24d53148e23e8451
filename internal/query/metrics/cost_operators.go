package metrics

import (
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/schema"
)

func binary(node *parser.BinaryExpr, left, right estimate, g grid) (estimate, error) {
	if node.RHS.Type() == parser.ValueTypeScalar {
		return pointwise(left, g), nil
	}
	if node.LHS.Type() == parser.ValueTypeScalar {
		return pointwise(right, g), nil
	}
	matching := node.VectorMatching
	var e estimate
	var err error
	switch {
	case node.Op == parser.LOR:
		e = stepByStep(union(left.extent, right.extent), g)
	case node.Op.IsSetOperator():
		e = pointwise(left, g)
	case matching.Card == parser.CardOneToMany:
		e, err = join(matching, right.extent, left.extent, g)
	default:
		e, err = join(matching, left.extent, right.extent, g)
	}
	// Every series gets a signature, which is some of its labels.
	e.peak += left.labelBytes + right.labelBytes + (left.series+right.series)*stepSeriesBytes
	return e, err
}

func union(a, b extent) extent {
	return extent{
		series:          a.series + b.series,
		points:          a.points + b.points,
		histogramBytes:  a.histogramBytes + b.histogramBytes,
		widestHistogram: a.widestHistogram + b.widestHistogram,
		labelBytes:      a.labelBytes + b.labelBytes,
		storedLabels:    max(a.storedLabels, b.storedLabels),
		builtLabels:     longerOfEach(a.builtLabels, b.builtLabels),
	}
}

// join is arithmetic or a comparison between vectors. At one step a series of the many has at most one partner, but it
// can have another at each step, and the engine keeps both series' labels and the result's for every pair.
func join(matching *parser.VectorMatching, many, one extent, g grid) (estimate, error) {
	p := pairUp(matching, many, one, g)
	searchedInAStep := min(p.manyBytes+p.oneBytes, many.labelBytes+many.series*one.longestLabels())
	if err := checkLookUps(len(matching.MatchingLabels)+len(matching.Include), searchedInAStep+one.labelBytes); err != nil {
		return estimate{}, err
	}
	out := many
	out.series = min(many.series, p.count)
	out.widestHistogram += p.mostPartners * one.widestHistogram
	if matching.Card == parser.CardOneToOne {
		out.histogramBytes += one.histogramBytes
		if matching.On || len(matching.MatchingLabels) > 0 {
			out.known = nil
		}
	} else {
		out.histogramBytes += many.points * one.widestHistogram
	}
	resultBytes := p.manyBytes
	if len(matching.Include) > 0 {
		out.series = p.count
		out.labelBytes = p.manyBytes
		for _, name := range matching.Include {
			_, longest := one.sizeOfLabel(name)
			out = out.withLabel(name, min(p.count*longest, p.oneBytes), longest)
		}
		resultBytes = 0 // they are the result's own
	}
	e := stepByStep(out, g)
	e.peak += p.count*stepSeriesBytes + p.manyBytes + p.oneBytes + resultBytes
	return e, nil
}

// pairs bounds the pairs of series that a join meets over all its steps.
type pairs struct {
	count float64
	// manyBytes and oneBytes are the labels of either side, counted for each pair.
	manyBytes, oneBytes float64
	// mostPartners is for one series of the many.
	mostPartners float64
}

func pairUp(matching *parser.VectorMatching, many, one extent, g grid) (p pairs) {
	if many.known == nil || one.known == nil {
		p.mostPartners = min(one.series, g.steps())
		p.count = min(many.series*p.mostPartners, many.points)
		p.manyBytes = min(many.labelBytes*p.mostPartners, p.count*many.longestLabels())
		p.oneBytes = min(one.labelBytes*many.series, p.count*one.longestLabels())
		return p
	}
	// Known series may have lost their names. Fewer labels can only pair more of them.
	names := slices.DeleteFunc(slices.Clone(matching.MatchingLabels), schema.IsMetadataLabel)
	if !matching.On {
		names = append(names, model.MetricTypeLabel, model.MetricUnitLabel)
	}
	signatureOf := grouper(names, !matching.On)
	type partners struct{ count, bytes, longest float64 }
	bySignature := map[uint64]partners{}
	for _, t := range one.known {
		signature := signatureOf(t.labels)
		size := float64(t.labels.ByteSize())
		before := bySignature[signature]
		bySignature[signature] = partners{before.count + 1, before.bytes + size, max(before.longest, size)}
	}
	for _, t := range many.known {
		found := bySignature[signatureOf(t.labels)]
		count := min(found.count, g.steps())
		p.count += count
		p.manyBytes += count * float64(t.labels.ByteSize())
		p.oneBytes += min(found.bytes, count*found.longest)
		p.mostPartners = max(p.mostPartners, count)
	}
	return p
}
