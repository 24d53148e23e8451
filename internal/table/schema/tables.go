package schema

// The three tables, with a name in Go for each column.
var (
	Spans   = declareSpans()
	Logs    = declareLogs()
	Metrics = declareMetrics()
)

// Common holds the columns that every table has.
type Common struct {
	Time, TimeNanos, Service, Attributes, Flags                            *Column
	Resource, ResourceSchemaURL, ResourceDropped, ResourceEntities         *Column
	ScopeName, ScopeVersion, ScopeAttributes, ScopeDropped, ScopeSchemaURL *Column
	Repairs                                                                *Column
}

// SpanColumns is the table spans.
type SpanColumns struct {
	*Table
	Name, Kind, Duration, Status, StatusMessage    *Column
	TraceID, SpanID, ParentSpanID, TraceState      *Column
	Events, Links                                  *Column
	DroppedAttributes, DroppedEvents, DroppedLinks *Column
}

// LogColumns is the table logs.
type LogColumns struct {
	*Table
	Level, Body, BodyType, SeverityNumber, SeverityText, EventName *Column
	TraceID, SpanID, IngestID                                      *Column
	ObservedTime, ObservedTimeNanos, DroppedAttributes             *Column
}

// MetricColumns is the table metrics.
type MetricColumns struct {
	*Table
	Name, Type, Unit, Description, Metadata, Temporality, Monotonic, SeriesID *Column
	StartTime, StartTimeNanos, Value, ValueInt, Exemplars                     *Column
	Count, Sum, Min, Max, Bounds, Counts                                      *Column
	Scale, ZeroCount, ZeroThreshold                                           *Column
	PositiveOffset, PositiveCounts, NegativeOffset, NegativeCounts            *Column
	Quantiles, QuantileValues                                                 *Column
}

func declareSpans() *SpanColumns {
	t := &SpanColumns{Table: newTable("spans", "One row a span.", "The start of the span")}
	t.Name = t.add("name", Text, Repetitive|Bounded, "The operation")
	t.Kind = t.add("kind", Text, Repetitive, "`server`, `client`, `producer`, `consumer`, `internal` or `unspecified`")
	t.Duration = t.add("duration_ns", Int64, Bounded, "End minus start, in nanoseconds")
	t.Status = t.add("status", Text, Repetitive|Bounded, "`unset`, `ok` or `error`")
	t.StatusMessage = t.add("status_message", Text, Repetitive, "")
	t.TraceID = t.add("trace_id", Text, Nullable|Random, "32 lowercase hex digits")
	t.SpanID = t.add("span_id", Text, Nullable|Random, "16 lowercase hex digits")
	t.ParentSpanID = t.add("parent_span_id", Text, Nullable|Random, "NULL for a root")
	t.Attributes = t.add("attributes", JSON, 0, "An object, with keys as sent")
	t.Events = t.add("events", JSON, 0, "An array of `{time_unix_nano, name, attributes, dropped_attributes_count}`")
	t.Links = t.add("links", JSON, Repetitive, "An array of `{trace_id, span_id, trace_state, flags, attributes, dropped_attributes_count}`")
	t.TraceState = t.add("trace_state", Text, Repetitive, "W3C trace state")
	t.Flags = t.add("flags", Int64, 0, "OTLP span flags")
	t.DroppedAttributes = t.add("dropped_attributes_count", Int64, 0, "As the sender reported")
	t.DroppedEvents = t.add("dropped_events_count", Int64, 0, "As the sender reported")
	t.DroppedLinks = t.add("dropped_links_count", Int64, 0, "As the sender reported")
	t.addOrigin()
	return t
}

func declareLogs() *LogColumns {
	t := &LogColumns{Table: newTable("logs", "One row a log record.", "When it happened")}
	t.Level = t.add("level", Text, Nullable|Repetitive|Bounded, "`trace`, `debug`, `info`, `warn`, `error` or `fatal`: from `severity_number`, else from `severity_text`")
	t.Body = t.add("body", Text, Nullable, "A string as it is; anything else as JSON")
	t.BodyType = t.add("body_type", Text, Nullable|Repetitive, "`string`, `int`, `double`, `bool`, `bytes`, `map` or `array`; NULL with no body")
	t.Attributes = t.add("attributes", JSON, 0, "An object, with keys as sent")
	t.TraceID = t.add("trace_id", Text, Nullable|Random, "32 lowercase hex digits")
	t.SpanID = t.add("span_id", Text, Nullable|Random, "16 lowercase hex digits")
	t.SeverityNumber = t.add("severity_number", Int32, Bounded, "As sent; 0 if unspecified")
	t.SeverityText = t.add("severity_text", Text, Repetitive, "As sent")
	t.EventName = t.add("event_name", Text, Repetitive, "")
	t.IngestID = t.add("ingest_id", Int64, Bounded, "Unique and never changed; rises in the order of acknowledgement")
	t.ObservedTime = t.add("observed_time", Timestamp, Nullable, "When a collector or SDK first saw it")
	t.ObservedTimeNanos = t.add("observed_time_nanos", Int16, Nullable|Repetitive, "The remaining 0 to 999 ns")
	t.Flags = t.add("flags", Int64, 0, "OTLP log record flags")
	t.DroppedAttributes = t.add("dropped_attributes_count", Int64, 0, "As the sender reported")
	t.addOrigin()
	return t
}

func declareMetrics() *MetricColumns {
	t := &MetricColumns{Table: newTable("metrics", "One row a data point.", "The time of the point")}
	t.Name = t.add("name", Text, Repetitive|Bounded, "")
	t.Type = t.add("type", Text, Repetitive, "`gauge`, `sum`, `histogram`, `exponential_histogram` or `summary`")
	t.Unit = t.add("unit", Text, Repetitive, "")
	t.Value = t.add("value", Float64, Nullable, "Gauges and sums, integers included")
	t.ValueInt = t.add("value_int", Int64, Nullable, "The exact value, where an integer was sent")
	t.Attributes = t.add("attributes", JSON, Repetitive, "An object, with keys as sent")
	t.Temporality = t.add("temporality", Text, Nullable|Repetitive, "`delta` or `cumulative`")
	t.Monotonic = t.add("monotonic", Boolean, Nullable, "Sums")
	t.SeriesID = t.add("series_id", Uint64, Repetitive, "See [Series ids](#series-ids)")
	t.StartTime = t.add("start_time", Timestamp, Nullable, "The start of the interval that the point covers")
	t.StartTimeNanos = t.add("start_time_nanos", Int16, Nullable|Repetitive, "The remaining 0 to 999 ns")
	t.Count = t.add("count", Uint64, Nullable, "Both kinds of histogram, and summaries")
	t.Sum = t.add("sum", Float64, Nullable, "Both kinds of histogram, and summaries")
	t.Min = t.add("min", Float64, Nullable, "Both kinds of histogram")
	t.Max = t.add("max", Float64, Nullable, "Both kinds of histogram")
	t.Bounds = t.add("bounds", Float64, Nullable|List, "Histograms: the upper bound of each bucket but the last")
	t.Counts = t.add("counts", Uint64, Nullable|List, "Histograms: the count in each bucket")
	t.Scale = t.add("scale", Int32, Nullable, "Exponential histograms")
	t.ZeroCount = t.add("zero_count", Uint64, Nullable, "Exponential histograms")
	t.ZeroThreshold = t.add("zero_threshold", Float64, Nullable, "Exponential histograms")
	t.PositiveOffset = t.add("positive_offset", Int32, Nullable, "Exponential histograms: the index of the first positive bucket")
	t.PositiveCounts = t.add("positive_counts", Uint64, Nullable|List, "Exponential histograms")
	t.NegativeOffset = t.add("negative_offset", Int32, Nullable, "Exponential histograms: the index of the first negative bucket")
	t.NegativeCounts = t.add("negative_counts", Uint64, Nullable|List, "Exponential histograms")
	t.Quantiles = t.add("quantiles", Float64, Nullable|List, "Summaries: the quantiles, from 0 to 1")
	t.QuantileValues = t.add("quantile_values", Float64, Nullable|List, "Summaries: the value at each quantile")
	t.Exemplars = t.add("exemplars", JSON, Repetitive, "An array of `{time_unix_nano, value, trace_id, span_id, attributes}`")
	t.Flags = t.add("flags", Int64, 0, "OTLP data point flags; 1 means no recorded value")
	t.Description = t.add("description", Text, Repetitive, "")
	t.Metadata = t.add("metadata", JSON, Repetitive, "The metric's metadata, as an object")
	t.addOrigin()
	return t
}

func newTable(name, doc, timeDoc string) *Table {
	t := &Table{Name: name, Doc: doc}
	t.Time = t.add("time", Timestamp, Bounded, timeDoc+", to the microsecond")
	t.TimeNanos = t.add("time_nanos", Int16, Repetitive, "The remaining 0 to 999 ns")
	t.Service = t.add("service", Text, Repetitive|Bounded, "The resource's `service.name`")
	return t
}

// addOrigin adds the columns that say where a record came from.
func (t *Table) addOrigin() {
	t.Resource = t.add("resource", JSON, Repetitive, "The resource's attributes, as an object")
	t.ResourceSchemaURL = t.add("resource_schema_url", Text, Repetitive, "")
	t.ResourceDropped = t.add("resource_dropped_attributes_count", Int64, 0, "As the sender reported")
	t.ResourceEntities = t.add("resource_entity_refs", JSON, Nullable|Repetitive, "An array of `{type, schema_url, id_keys, description_keys}`")
	t.ScopeName = t.add("scope_name", Text, Repetitive, "The instrumentation scope")
	t.ScopeVersion = t.add("scope_version", Text, Repetitive, "")
	t.ScopeAttributes = t.add("scope_attributes", JSON, Repetitive, "An object")
	t.ScopeDropped = t.add("scope_dropped_attributes_count", Int64, 0, "As the sender reported")
	t.ScopeSchemaURL = t.add("scope_schema_url", Text, Repetitive, "")
	t.Repairs = t.add("repairs", JSON, Nullable|Repetitive, "See [Repairs](#repairs)")
}
