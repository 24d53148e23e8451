package otlpdecode

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tarnhq/tarn/internal/otlp/record"
)

// metricData is one of the fields of a metric that can hold its points.
type metricData struct {
	kind  record.MetricType
	field protoreflect.FieldDescriptor
	point func(*decoder, *record.Point, string)
}

// dataByNumber is nil for the other fields.
var dataByNumber = [...]*metricData{
	5:  {record.Gauge, metricType.Fields().ByNumber(5), (*decoder).numberPoint},
	7:  {record.Sum, metricType.Fields().ByNumber(7), (*decoder).numberPoint},
	9:  {record.Histogram, metricType.Fields().ByNumber(9), (*decoder).histogramPoint},
	10: {record.ExponentialHistogram, metricType.Fields().ByNumber(10), (*decoder).exponentialPoint},
	11: {record.Summary, metricType.Fields().ByNumber(11), (*decoder).summaryPoint},
}

func dataOf(f *fields) *metricData {
	if f.tag&7 != sized || f.number() >= protowire.Number(len(dataByNumber)) {
		return nil
	}
	return dataByNumber[f.number()]
}

const pointsField = 1<<3 | sized

func (d *decoder) metric(wire string) {
	d.spend(groupCost)
	metric := d.sink.NewMetric()
	var data *metricData
	var points string
	hasPoints := false
	f := fields{rest: wire}
	for f.next() {
		switch {
		case f.tag == 1<<3|sized:
			metric.Name = f.text
		case f.tag == 2<<3|sized:
			metric.Description = f.text
		case f.tag == 3<<3|sized:
			metric.Unit = f.text
		case f.tag == 12<<3|sized:
			d.attribute(&metric.Metadata, "metadata", f.text)
		case dataOf(&f) == nil:
			d.unexpected(&f, metricType)
		case !hasPoints:
			data, points = dataOf(&f), f.text
			hasPoints = holdsPoints(points)
		case holdsPoints(f.text):
			d.reject(0, "the metric has two lists of points, as %s and as %s", data.field.JSONName(), dataOf(&f).field.JSONName())
		}
	}
	d.end(&f, metricType)
	if data != nil {
		d.aggregation(metric, data, points)
	}
	if metric.Name == "" {
		d.checkNamelessMetric(metric, wire, points)
	}
	g := d.beginMembers(&metric.Metadata)
	if g.fault.Cause != "" {
		d.rejectGroup(g, countPoints(wire))
		return
	}

	d.sink.BeginMetric(metric)
	f = fields{rest: points}
	for index := 0; d.failure == nil && f.next(); {
		if f.tag != pointsField {
			continue
		}
		d.enter(3, index)
		point := d.sink.NewPoint()
		data.point(d, point, f.text)
		if d.accept(&point.Attributes) {
			d.sink.AddPoint(point)
		}
		index++
	}
	d.sink.EndMetric()
	d.endMembers(g)
}

// aggregation reads all of a metric's data but its points.
func (d *decoder) aggregation(metric *record.Metric, data *metricData, wire string) {
	metric.Type = data.kind
	d.pointsName = data.field.JSONName()
	f := fields{rest: wire}
	for f.next() {
		switch {
		case f.tag == pointsField:
		case f.tag == 2<<3|varint && data.kind != record.Gauge && data.kind != record.Summary:
			metric.Temporality = int32(f.word)
		case f.tag == 3<<3|varint && data.kind == record.Sum:
			metric.Monotonic = f.word != 0
		default:
			d.unexpected(&f, data.field.Message())
		}
	}
	d.end(&f, data.field.Message())
}

func countPoints(metric string) (points int) {
	for f := (fields{rest: metric}); f.next(); {
		if dataOf(&f) != nil {
			points += countIn(f.text)
		}
	}
	return points
}

// holdsPoints is also true of data that is broken, since it may.
func holdsPoints(data string) bool {
	f := fields{rest: data}
	for f.next() {
		if f.tag == pointsField {
			return true
		}
	}
	return f.broken
}

func countIn(data string) (points int) {
	for f := (fields{rest: data}); f.next(); {
		if f.tag == pointsField {
			points++
		}
	}
	return points
}

func double(word uint64) record.Number { return record.Double(math.Float64frombits(word)) }

func (d *decoder) numberPoint(point *record.Point, wire string) {
	f := fields{rest: wire}
	for d.failure == nil && f.next() {
		switch f.tag {
		case 2<<3 | fixed64:
			point.StartTime = f.word
		case 3<<3 | fixed64:
			point.Time = f.word
		case 4<<3 | fixed64:
			point.Value = double(f.word)
		case 5<<3 | sized:
			d.exemplar(point.AddExemplar(), f.text)
		case 6<<3 | fixed64:
			point.Value = record.Int(int64(f.word))
		case 7<<3 | sized:
			d.attribute(&point.Attributes, "attributes", f.text)
		case 8<<3 | varint:
			point.Flags = uint32(f.word)
		default:
			d.unexpected(&f, numberType)
		}
	}
	d.endRecord(&f, wire, numberType)
}

func (d *decoder) histogramPoint(point *record.Point, wire string) {
	f := fields{rest: wire}
	for d.failure == nil && f.next() {
		switch f.tag {
		case 2<<3 | fixed64:
			point.StartTime = f.word
		case 3<<3 | fixed64:
			point.Time = f.word
		case 4<<3 | fixed64:
			point.Count = f.word
		case 5<<3 | fixed64:
			point.Sum = double(f.word)
		case 6<<3 | fixed64:
			point.Counts = append(point.Counts, f.word)
		case 6<<3 | sized:
			for rest := d.packed64(f.text); rest != ""; rest = rest[8:] {
				point.Counts = append(point.Counts, readFixed64(rest))
			}
		case 7<<3 | fixed64:
			point.Bounds = append(point.Bounds, math.Float64frombits(f.word))
		case 7<<3 | sized:
			for rest := d.packed64(f.text); rest != ""; rest = rest[8:] {
				point.Bounds = append(point.Bounds, math.Float64frombits(readFixed64(rest)))
			}
		case 8<<3 | sized:
			d.exemplar(point.AddExemplar(), f.text)
		case 9<<3 | sized:
			d.attribute(&point.Attributes, "attributes", f.text)
		case 10<<3 | varint:
			point.Flags = uint32(f.word)
		case 11<<3 | fixed64:
			point.Min = double(f.word)
		case 12<<3 | fixed64:
			point.Max = double(f.word)
		default:
			d.unexpected(&f, histogramType)
		}
	}
	d.endRecord(&f, wire, histogramType)
}

func (d *decoder) packed64(list string) string {
	if len(list)%8 != 0 {
		d.reject(0, "a list of 8-byte numbers has %d bytes", len(list))
		return ""
	}
	d.spend(2 * int64(len(list))) // as a list that grows by doubling
	return list
}

func (d *decoder) exponentialPoint(point *record.Point, wire string) {
	f := fields{rest: wire}
	for d.failure == nil && f.next() {
		switch f.tag {
		case 1<<3 | sized:
			d.attribute(&point.Attributes, "attributes", f.text)
		case 2<<3 | fixed64:
			point.StartTime = f.word
		case 3<<3 | fixed64:
			point.Time = f.word
		case 4<<3 | fixed64:
			point.Count = f.word
		case 5<<3 | fixed64:
			point.Sum = double(f.word)
		case 6<<3 | varint:
			point.Scale = zigzag32(f.word)
		case 7<<3 | fixed64:
			point.ZeroCount = f.word
		case 8<<3 | sized:
			d.buckets(&point.Positive, "positive", f.text)
		case 9<<3 | sized:
			d.buckets(&point.Negative, "negative", f.text)
		case 10<<3 | varint:
			point.Flags = uint32(f.word)
		case 11<<3 | sized:
			d.exemplar(point.AddExemplar(), f.text)
		case 12<<3 | fixed64:
			point.Min = double(f.word)
		case 13<<3 | fixed64:
			point.Max = double(f.word)
		case 14<<3 | fixed64:
			point.ZeroThreshold = math.Float64frombits(f.word)
		default:
			d.unexpected(&f, exponentType)
		}
	}
	d.endRecord(&f, wire, exponentType)
}

func (d *decoder) buckets(buckets *record.Buckets, side, wire string) {
	first := len(d.notes)
	d.spend(numberCost * int64(len(wire)))
	if d.ForPdata {
		d.spend(numberCost * int64(len(wire)))
	}
	f := fields{rest: wire}
	for d.failure == nil && f.next() {
		switch f.tag {
		case 1<<3 | varint:
			buckets.Offset = zigzag32(f.word)
		case 2<<3 | varint:
			buckets.Counts = append(buckets.Counts, f.word)
		case 2<<3 | sized:
			for rest := f.text; rest != ""; {
				count, size := readVarint(rest)
				if size == 0 {
					f.fail()
					break
				}
				buckets.Counts = append(buckets.Counts, count)
				rest = rest[size:]
			}
		default:
			d.unexpected(&f, bucketsType)
		}
	}
	d.end(&f, bucketsType)
	d.nameNotes(first, side)
}

func (d *decoder) summaryPoint(point *record.Point, wire string) {
	f := fields{rest: wire}
	for d.failure == nil && f.next() {
		switch f.tag {
		case 2<<3 | fixed64:
			point.StartTime = f.word
		case 3<<3 | fixed64:
			point.Time = f.word
		case 4<<3 | fixed64:
			point.Count = f.word
		case 5<<3 | fixed64:
			point.Sum = double(f.word)
		case 6<<3 | sized:
			d.quantile(point, f.text)
		case 7<<3 | sized:
			d.attribute(&point.Attributes, "attributes", f.text)
		case 8<<3 | varint:
			point.Flags = uint32(f.word)
		default:
			d.unexpected(&f, summaryType)
		}
	}
	d.endRecord(&f, wire, summaryType)
}

func (d *decoder) quantile(point *record.Point, wire string) {
	d.spend(valueCost)
	first := len(d.notes)
	var quantile, value uint64
	f := fields{rest: wire}
	for f.next() {
		switch f.tag {
		case 1<<3 | fixed64:
			quantile = f.word
		case 2<<3 | fixed64:
			value = f.word
		default:
			d.unexpected(&f, quantileType)
		}
	}
	d.end(&f, quantileType)
	d.nameNotes(first, "quantile_values")
	point.Quantiles = append(point.Quantiles, math.Float64frombits(quantile))
	point.QuantileValues = append(point.QuantileValues, math.Float64frombits(value))
}

func (d *decoder) exemplar(exemplar *record.Exemplar, wire string) {
	d.spendOnPart()
	first := len(d.notes)
	f := fields{rest: wire}
	for f.next() {
		switch f.tag {
		case 2<<3 | fixed64:
			exemplar.Time = f.word
		case 3<<3 | fixed64:
			exemplar.Value = double(f.word)
		case 4<<3 | sized:
			d.id(exemplar.SpanID[:], "exemplars", f.text)
		case 5<<3 | sized:
			d.id(exemplar.TraceID[:], "exemplars", f.text)
		case 6<<3 | fixed64:
			exemplar.Value = record.Int(int64(f.word))
		case 7<<3 | sized:
			d.attribute(&exemplar.Attributes, "exemplars", f.text)
		default:
			d.unexpected(&f, exemplarType)
		}
	}
	d.end(&f, exemplarType)
	d.nameNotes(first, "exemplars")
}
