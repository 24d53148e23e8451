package metrics

import (
	"cmp"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/schema"
)

// In sum by (env) (a / b), the series of a must bring env from their resources through the division, and must still
// match those of b whose resources have no env, or another. So beneath an operator such a label is carried under a
// name of Tarn's own, which tells it from a point's attribute. Before the engine has the operator, each series of the
// main side is given partners with the same carried labels, and those get their names back.

const carriedPrefix = "__tarn_carried__"

func isCarriedName(name string) bool { return strings.HasPrefix(name, carriedPrefix) }

func carriedNames(plain []string) (carried []string) {
	for _, name := range plain {
		carried = append(carried, carriedPrefix+strings.TrimPrefix(name, carriedPrefix))
	}
	return carried
}

func carriedBy(set labels.Labels) (carried []labels.Label) {
	set.Range(func(l labels.Label) {
		if isCarriedName(l.Name) {
			carried = append(carried, l)
		}
	})
	return carried
}

// withCarried replaces the carried labels of a set.
func withCarried(set labels.Labels, carried []labels.Label) labels.Labels {
	b := labels.NewBuilder(set)
	for _, l := range carriedBy(set) {
		b.Del(l.Name)
	}
	for _, l := range carried {
		b.Set(l.Name, l.Value)
	}
	return b.Labels()
}

// restoreCarried gives some carried labels their own names, unless the series has come to have such a label.
func restoreCarried(set labels.Labels, restored names) labels.Labels {
	b := labels.NewBuilder(set)
	for _, l := range carriedBy(set) {
		if name := strings.TrimPrefix(l.Name, carriedPrefix); restored.has(name) {
			b.Del(l.Name).Set(name, cmp.Or(set.Get(name), l.Value))
		}
	}
	return b.Labels()
}

// matchCarried computes both operands, and puts in their places series that match as they would without carried labels.
func (c *costing) matchCarried(node *parser.BinaryExpr, restored names, g grid) error {
	places := [2]*parser.Expr{&node.LHS, &node.RHS}
	if node.VectorMatching.Card == parser.CardOneToMany {
		slices.Reverse(places[:])
	}
	var operands [2]promql.Matrix
	var bytes [2]int
	for i, place := range places {
		var err error
		operands[i], bytes[i], err = c.compute(*place, g)
		if err != nil {
			return err
		}
	}
	r := c.querier.reading
	before := r.bytes
	if err := r.take(float64(bytes[0] + bytes[1])); err != nil { // for their signatures and new labels
		return err
	}
	m := carrying{reading: r, grid: g, ignored: node.VectorMatching.MatchingLabels, steps: make([]bool, int(g.steps()))}
	if node.Op == parser.LOR {
		operands[1] = m.unmatched(operands[0], operands[1])
	} else {
		operands[1] = m.partners(operands[0], operands[1])
	}
	bytes[1] += r.bytes - before
	for i, place := range places {
		for j, series := range operands[i] {
			operands[i][j].Metric = restoreCarried(series.Metric, restored)
		}
		stored, err := c.store(operands[i], bytes[i], g, (*place).PositionRange())
		if err != nil {
			return err
		}
		*place = stored
	}
	return nil
}

// carrying matches the operands of one operator.
type carrying struct {
	*reading
	grid    grid
	ignored []string
	// steps marks those for which samples are wanted.
	steps []bool
}

// signature is what the operator matches by, with the carried labels or without.
func (m *carrying) signature(set labels.Labels, carried bool) string {
	if !carried {
		set = withCarried(set, nil)
	}
	return string(labels.NewBuilder(set.DropReserved(schema.IsMetadataLabel)).Del(m.ignored...).Labels().Bytes(nil))
}

func (m *carrying) index(all promql.Matrix, carried bool) map[string]promql.Matrix {
	index := map[string]promql.Matrix{}
	for _, series := range all {
		key := m.signature(series.Metric, carried)
		index[key] = append(index[key], series)
	}
	return index
}

func (m *carrying) stepAt(at int64) *bool { return &m.steps[(at-m.grid.start)/max(m.grid.step, 1)] }

// mark sets the steps at which any of the series has a sample.
func (m *carrying) mark(all promql.Matrix, wanted bool) {
	for _, series := range all {
		for _, p := range series.Floats {
			*m.stepAt(p.T) = wanted
		}
		for _, p := range series.Histograms {
			*m.stepAt(p.T) = wanted
		}
	}
}

// unmatched is what or takes of its right side.
func (m *carrying) unmatched(left, right promql.Matrix) promql.Matrix {
	index := m.index(left, false)
	for i := 0; i < len(right) && !m.stopped(); i++ {
		series := &right[i]
		m.mark(right[i:i+1], true)
		m.mark(index[m.signature(series.Metric, false)], false)
		series.Floats = slices.DeleteFunc(series.Floats, func(p promql.FPoint) bool { return !*m.stepAt(p.T) })
		series.Histograms = slices.DeleteFunc(series.Histograms, func(p promql.HPoint) bool { return !*m.stepAt(p.T) })
	}
	return right
}

// partners gives each main series the others that carry the same labels. At a step that has none, it gets the rest.
func (m *carrying) partners(mains, others promql.Matrix) (partners promql.Matrix) {
	groups, exact, loose := m.index(mains, true), m.index(others, true), m.index(others, false)
	for _, main := range mains {
		key := m.signature(main.Metric, true)
		if groups[key] == nil || m.stopped() {
			continue
		}
		clear(m.steps)
		m.mark(groups[key], true)
		m.mark(exact[key], false)
		delete(groups, key)
		partners = append(partners, exact[key]...)
		if slices.Contains(m.steps, true) {
			partners = append(partners, m.standIns(loose[m.signature(main.Metric, false)], carriedBy(main.Metric))...)
		}
	}
	return partners
}

// standIns copies the wanted samples under other carried labels. It adds up the series that only theirs kept apart.
func (m *carrying) standIns(all promql.Matrix, carried []labels.Label) (copies promql.Matrix) {
	type key struct {
		place int
		time  int64
	}
	places, samples := map[string]int{}, map[key][]outcome{}
	var keys []key
	held := 0
	for _, series := range all {
		set := withCarried(series.Metric, carried)
		place, known := places[set.String()]
		if !known {
			place = len(copies)
			places[set.String()] = place
			copies = append(copies, promql.Series{Metric: set})
			m.bytes += trackBytes + int(set.ByteSize())
		}
		add := func(at int64, s promql.Sample) {
			if k := (key{place, at}); *m.stepAt(at) {
				keys = append(keys, k)
				samples[k] = append(samples[k], outcome{Sample: s})
			}
		}
		before := len(keys)
		for _, p := range series.Floats {
			add(p.T, promql.Sample{F: p.F})
		}
		for _, p := range series.Histograms {
			add(p.T, promql.Sample{H: p.H})
		}
		bytes := (len(keys) - before) * 4 * pointBytes
		held += bytes
		if m.take(float64(bytes)) != nil {
			return nil
		}
	}
	slices.SortFunc(keys, func(a, b key) int { return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.time, b.time)) })
	for _, k := range slices.Compact(keys) {
		if sum, added := sumOutcomes(samples[k]); added {
			m.bytes += appendSample(&copies[k.place], k.time, sum.Sample)
		}
	}
	m.bytes -= held
	return copies
}
