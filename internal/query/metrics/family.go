package metrics

import (
	"github.com/prometheus/common/model"
	"github.com/prometheus/otlptranslator"

	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

var table = schema.Metrics

// The values of the type column.
const (
	gaugeType       = "gauge"
	sumType         = "sum"
	histogramType   = "histogram"
	exponentialType = "exponential_histogram"
	summaryType     = "summary"
)

// Family is a metric as it was sent, without its attributes.
type Family struct {
	Name        string `json:"name" doc:"As it was sent"`
	PromQLName  string `json:"promql_name" doc:"Histograms and summaries add _bucket, _sum and _count to it. Empty if the name has no translation"`
	Type        string `json:"type" enum:"gauge,sum,histogram,exponential_histogram,summary"`
	Unit        string `json:"unit"`
	Temporality string `json:"temporality,omitempty" enum:"delta,cumulative"`
	Monotonic   bool   `json:"monotonic"`
	Description string `json:"description"`

	// verbatim says that its series are Prometheus's own. Only then does it have the text of the metadata column.
	verbatim bool
	metadata string
}

var familyColumns = []*schema.Column{
	table.Name, table.Type, table.Unit, table.Temporality, table.Monotonic, table.Description, table.ScopeName, table.ScopeAttributes, table.Metadata,
}

// viewFamily shares memory with the row's batch, and leaves PromQLName empty.
func viewFamily(row rows.Row) Family {
	f := Family{
		Name: row.View(table.Name), Type: row.View(table.Type), Unit: row.View(table.Unit),
		Temporality: row.View(table.Temporality), Monotonic: row.Word(table.Monotonic) != 0, Description: row.View(table.Description),
	}
	if isVerbatim(row) {
		f.verbatim, f.metadata = true, row.View(table.Metadata)
	}
	return f
}

func copyFamily(row rows.Row) *Family {
	f := &Family{
		Name: row.Text(table.Name), Type: row.Text(table.Type), Unit: row.Text(table.Unit),
		Temporality: row.Text(table.Temporality), Monotonic: row.Word(table.Monotonic) != 0, Description: row.Text(table.Description),
	}
	if isVerbatim(row) {
		f.PromQLName, f.verbatim, f.metadata = f.Name, true, row.Text(table.Metadata)
		return f
	}
	namer := otlptranslator.MetricNamer{WithMetricSuffixes: true}
	if name, err := namer.Build(otlptranslator.Metric{Name: f.Name, Unit: f.Unit, Type: f.translatorType()}); err == nil {
		f.PromQLName = name
	}
	return f
}

func (f *Family) isDelta() bool { return f.Temporality == "delta" }

// hasStarts reports that its start times say something. Those of a gauge need not, and Prometheus ignores its own.
func (f *Family) hasStarts() bool { return f.Type != gaugeType && !f.verbatim }

func (f *Family) translatorType() otlptranslator.MetricType {
	switch {
	case f.Type == sumType && f.Monotonic:
		return otlptranslator.MetricTypeMonotonicCounter
	case f.Type == sumType:
		return otlptranslator.MetricTypeNonMonotonicCounter
	case f.Type == histogramType:
		return otlptranslator.MetricTypeHistogram
	case f.Type == exponentialType:
		return otlptranslator.MetricTypeExponentialHistogram
	case f.Type == summaryType:
		return otlptranslator.MetricTypeSummary
	default:
		return otlptranslator.MetricTypeGauge
	}
}

func (f *Family) prometheusType() model.MetricType {
	switch {
	case f.Type == sumType && f.Monotonic:
		return model.MetricTypeCounter
	case f.Type == histogramType, f.Type == exponentialType:
		return model.MetricTypeHistogram
	case f.Type == summaryType:
		return model.MetricTypeSummary
	default:
		return model.MetricTypeGauge
	}
}

// role is one of the kinds of series that a point gives samples to.
type role uint8

const (
	numberRole role = iota
	nativeRole      // the whole point as a native histogram
	countRole
	sumRole
	bucketRole
	quantileRole
	timelineRole // no series: it has every point of a source whose buckets or quantiles are read
	roleCount
)

var (
	roleSuffixes = [roleCount]string{countRole: "_count", sumRole: "_sum", bucketRole: "_bucket"}
	roleLabels   = [roleCount]string{bucketRole: model.BucketLabel, quantileRole: model.QuantileLabel}
	rolesOfType  = map[string][]role{
		gaugeType:       {numberRole},
		sumType:         {numberRole},
		histogramType:   {countRole, sumRole, bucketRole, nativeRole},
		exponentialType: {nativeRole},
		summaryType:     {countRole, sumRole, quantileRole},
	}
)

// roles is a set.
type roles uint8

func (set roles) has(r role) bool { return set&(1<<r) != 0 }
