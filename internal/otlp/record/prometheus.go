package record

// Prometheus's own series are points of one scope, which says that nothing may translate them or add to them.
const (
	VerbatimScope = "prometheus"
	// VerbatimKey is the scope's attribute, whose value is true.
	VerbatimKey = "tarn.verbatim"
)

// ServiceWithoutJob is the service of such a series that has no job, and of metadata that belong to no series.
const ServiceWithoutJob = "prometheus"

// The keys of such a metric's metadata.
const (
	PrometheusTypeKey = "prometheus.type"
	PrometheusUnitKey = "prometheus.unit"
)

// ExactHistogramKey is the attribute with the counts of a native histogram that its point cannot hold. Its value is a map,
// which no label's is. The row builder moves it to the row's repairs.
const ExactHistogramKey = "tarn.histogram"

// The keys of that map. Each side is an array with the index and then the count of each bucket, as Prometheus numbers them.
const (
	ExactCount     = "count"
	ExactZeroCount = "zero_count"
	ExactPositive  = "positive"
	ExactNegative  = "negative"
)

// IsVerbatim reports the scope of Prometheus's own series.
func (s *Scope) IsVerbatim() bool {
	list := s.Attributes.List
	return s.Name == VerbatimScope && len(list) == 1 && list[0].Key == VerbatimKey && list[0].Kind == BoolValue && list[0].Word != 0
}
