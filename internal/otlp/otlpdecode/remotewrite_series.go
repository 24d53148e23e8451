package otlpdecode

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/tarnhq/tarn/internal/otlp/record"
)

const (
	samplesField = 2<<3 | sized
	// staleBits is the NaN by which Prometheus says that a series has ended.
	staleBits = 0x7ff0000000000002
	// staleFlag is OTLP's flag for the same.
	staleFlag = 1
)

// metricTypeNames has names by number, which are the same in both versions.
var metricTypeNames = []string{"", "counter", "gauge", "histogram", "gaugehistogram", "summary", "info", "stateset"}

// family is what Prometheus's metadata say of a name.
type family struct{ name, typeName, unit, help string }

// seriesHeading is all of a series but its labels and points.
type seriesHeading struct {
	family
	service string
	// points is the message from its first field that is no label.
	points string
	// pointCost is what each point is charged for the text that it repeats.
	pointCost int64
	// start is that of each sample that has none of its own.
	start int64
	fault string
}

// metricHeading is what the points of one record.Metric share. Its kind is NoData if none is open.
type metricHeading struct {
	family
	kind        record.MetricType
	temporality int32
}

func (d *writeDecoder) timeSeries(wire string) {
	d.readHeading(wire)
	if d.series.fault != "" {
		d.reject(max(d.version.countPoints(wire), 1), d.series.fault)
		return
	}
	before := d.Records + d.Rejected
	for f := (fields{rest: d.series.points}); d.failure == nil && f.next(); {
		switch f.tag {
		case samplesField:
			d.sample(f.text)
		case d.version.histograms:
			d.nativeHistogram(f.text)
		case d.version.exemplars:
			d.exemplar(f.text)
		}
	}
	if d.Records+d.Rejected == before && d.series.family != (family{name: d.series.name}) {
		d.addMetadata()
	}
}

// readHeading fills d.series, and d.labels with all but the name.
func (d *writeDecoder) readHeading(wire string) {
	s, labels := &d.series, &d.labels
	*s = seriesHeading{service: record.ServiceWithoutJob}
	labels.reset()
	f := fields{rest: wire}
	for rest := wire; d.failure == nil && f.next(); rest = f.rest {
		switch f.tag {
		case labelsField, labelRefField:
			d.readLabels(labels, &f)
		case samplesField, d.version.histograms, d.version.exemplars:
			s.points = cmp.Or(s.points, rest)
		case d.version.metadata:
			d.readMetadata(f.text)
		case d.version.created:
			s.start = int64(f.word)
		default:
			f.failIfKnown(4)
		}
	}
	s.pointCost = d.finishLabels(labels) + int64(len(s.help)+len(s.unit))
	nameAt := -1
	for i := range labels.values {
		switch label := &labels.values[i]; label.Key {
		case "__name__":
			nameAt, s.name = i, label.Text
		case "job":
			s.service = label.Text
		}
	}
	switch {
	case f.broken:
		s.fault = "the series is cut short, or is not protobuf"
	case labels.fault != "":
		s.fault = labels.fault
	case nameAt < 0:
		s.fault = "the series has no label __name__"
	case len(labels.values)-1 > record.MaxKeys:
		s.fault = "the series has " + tooManyLabels
	default:
		labels.values = slices.Delete(labels.values, nameAt, nameAt+1)
	}
}

// readMetadata takes that of a series in 2.0.
func (d *writeDecoder) readMetadata(wire string) {
	const typeField, helpField, unitField = 1<<3 | varint, 3<<3 | varint, 4<<3 | varint
	s := &d.series
	f := fields{rest: wire}
	for f.next() {
		found := true
		switch f.tag {
		case typeField:
			s.typeName = metricTypeName(f.word)
		case helpField:
			s.help, found = d.symbol(f.word)
		case unitField:
			s.unit, found = d.symbol(f.word)
		}
		if !found {
			s.fault = "the metadata refer to a symbol that the request lacks"
		}
	}
	if f.broken {
		s.fault = "the metadata are cut short, or are not protobuf"
	}
}

func metricTypeName(number uint64) string {
	if number < uint64(len(metricTypeNames)) {
		return metricTypeNames[number]
	}
	return ""
}

// family takes metadata as 1.0 sends them, apart from any series.
func (d *writeDecoder) family(wire string) {
	const typeField, nameField, helpField, unitField = 1<<3 | varint, 2<<3 | sized, 4<<3 | sized, 5<<3 | sized
	s := &d.series
	*s = seriesHeading{service: record.ServiceWithoutJob}
	d.labels.reset()
	f := fields{rest: wire}
	for f.next() {
		switch f.tag {
		case typeField:
			s.typeName = metricTypeName(f.word)
		case nameField:
			s.name = f.text
		case helpField:
			s.help = f.text
		case unitField:
			s.unit = f.text
		}
	}
	switch {
	case f.broken:
		d.reject(1, "the metadata are cut short, or are not protobuf")
	case s.name == "":
		d.reject(1, "the metadata name no metric")
	case textFault(s.name) != "":
		d.reject(1, "the metadata's name "+textFault(s.name))
	default:
		d.addMetadata()
	}
}

// addMetadata adds a point that has nothing, for the sake of its metric.
func (d *writeDecoder) addMetadata() { d.addPoint(d.newPoint(record.Gauge, 0, 0, 0)) }

func (d *writeDecoder) sample(wire string) {
	const valueField, timeField, startField = 1<<3 | fixed64, 2<<3 | varint, 3<<3 | varint
	var bits uint64
	var at, start int64
	f := fields{rest: wire}
	for f.next() {
		switch f.tag {
		case valueField:
			bits = f.word
		case timeField:
			at = int64(f.word)
		case startField:
			start = int64(f.word)
		default:
			f.failIfKnown(2)
		}
	}
	if f.broken {
		d.reject(1, "a sample is cut short, or is not protobuf")
		return
	}
	if !d.admitTime(at) {
		return
	}
	point := d.newPoint(record.Gauge, 0, at, cmp.Or(start, d.series.start))
	if bits == staleBits {
		point.Flags = staleFlag
	} else {
		point.Value = record.Number{Kind: record.DoubleValue, Word: int64(bits)}
	}
	d.addPoint(point)
	d.written.Samples++
}

// exemplar makes a point of its own, with no value, since Prometheus sends it apart from its sample.
func (d *writeDecoder) exemplar(wire string) {
	const valueField, timeField = 2<<3 | fixed64, 3<<3 | varint
	labels := &d.exemplarLabels
	labels.reset()
	var bits uint64
	var at int64
	f := fields{rest: wire}
	for d.failure == nil && f.next() {
		switch f.tag {
		case labelsField, labelRefField:
			d.readLabels(labels, &f)
		case valueField:
			bits = f.word
		case timeField:
			at = int64(f.word)
		default:
			f.failIfKnown(3)
		}
	}
	d.spend(groupCost + d.finishLabels(labels))
	switch {
	case f.broken:
		d.reject(1, "an exemplar is cut short, or is not protobuf")
		return
	case labels.fault != "":
		d.reject(1, "of an exemplar, "+labels.fault)
		return
	case len(labels.values) > record.MaxKeys:
		d.reject(1, "an exemplar has "+tooManyLabels)
		return
	case !d.admitTime(at):
		return
	}
	point := d.newPoint(record.Gauge, 0, at, 0)
	exemplar := point.AddExemplar()
	exemplar.Time = point.Time
	exemplar.Value = record.Number{Kind: record.DoubleValue, Word: int64(bits)}
	for _, label := range labels.values {
		isID := label.Key == "trace_id" && readExactID(exemplar.TraceID[:], label.Text) || label.Key == "span_id" && readExactID(exemplar.SpanID[:], label.Text)
		if !isID {
			exemplar.Attributes.AddString(label.Key, label.Text)
		}
	}
	d.addPoint(point)
	d.written.Exemplars++
}

// readExactID takes only an id that will be spelled the same when it is read back.
func readExactID(id []byte, text string) bool {
	if len(text) != 2*len(id) || strings.Trim(text, "0123456789abcdef") != "" || strings.Trim(text, "0") == "" {
		return false
	}
	_, err := hex.Decode(id, asBytes(text))
	return err == nil
}

// admitTime rejects a point that could be stored only at another time than its own.
func (d *writeDecoder) admitTime(millis int64) bool {
	switch {
	case millis < 0:
		d.reject(1, "a time is before 1970")
	case millis > d.latest:
		d.reject(1, "a time is too far ahead; check the sender's clock, and that it sends milliseconds")
	default:
		return true
	}
	return false
}

// newPoint opens the groups of the present series, unless they are open, and returns a point with its labels.
func (d *writeDecoder) newPoint(kind record.MetricType, temporality int32, at, start int64) *record.Point {
	if d.service != d.series.service {
		d.endResource()
		d.beginResource()
	}
	if m := &d.metric; m.kind != kind || m.temporality != temporality || m.family != d.series.family {
		d.endMetric()
		d.metric = metricHeading{d.series.family, kind, temporality}
		d.beginMetric()
	}
	point := d.sink.NewPoint()
	point.Time = uint64(at) * uint64(time.Millisecond)
	if start > 0 && start <= d.latest {
		point.StartTime = uint64(start) * uint64(time.Millisecond)
	}
	point.Attributes.List = append(point.Attributes.List, d.labels.values...)
	return point
}

func (d *writeDecoder) addPoint(point *record.Point) {
	d.spend(recordCost + d.series.pointCost)
	if d.ForPdata {
		d.spend(recordCost)
	}
	d.Records++
	if d.failure == nil {
		d.sink.AddPoint(point)
	}
}

func (d *writeDecoder) beginResource() {
	d.spend(2*groupCost + byteCost*int64(len(d.series.service)))
	d.service = d.series.service
	resource := d.sink.NewResource()
	resource.Attributes.AddString("service.name", d.service)
	d.sink.BeginResource(resource)
	scope := d.sink.NewScope()
	scope.Name = record.VerbatimScope
	scope.Attributes.AddBool(record.VerbatimKey, true)
	d.sink.BeginScope(scope)
}

func (d *writeDecoder) endResource() {
	if d.service != "" {
		d.endMetric()
		d.sink.EndScope()
		d.sink.EndResource()
		d.service = ""
	}
}

func (d *writeDecoder) beginMetric() {
	m := &d.metric
	d.spend(groupCost + byteCost*int64(len(m.name)+len(m.help)+len(m.unit)))
	metric := d.sink.NewMetric()
	metric.Name, metric.Description, metric.Type, metric.Temporality = m.name, m.help, m.kind, m.temporality
	if m.typeName != "" {
		metric.Metadata.AddString(record.PrometheusTypeKey, m.typeName)
	}
	if m.unit != "" {
		metric.Metadata.AddString(record.PrometheusUnitKey, m.unit)
	}
	d.sink.BeginMetric(metric)
}

func (d *writeDecoder) endMetric() {
	if d.metric.kind != record.NoData {
		d.sink.EndMetric()
		d.metric.kind = record.NoData
	}
}
