package otlpdecode

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/otlp/record"
)

// WriteVersion is a version of Prometheus's remote write, by the numbers of its fields. A field that it lacks is noField.
type WriteVersion struct {
	// Message is the name by which Content-Type asks for it.
	Message string

	// Of a request.
	series, symbols, families uint64
	// Of a series. Both have the labels and the samples in the same fields.
	histograms, exemplars, metadata uint64
	// created is the start time of all its samples, which senders of earlier drafts of 2.0 give.
	created uint64
}

const noField = 1<<64 - 1

// The versions.
var (
	WriteV1 = &WriteVersion{
		Message: "prometheus.WriteRequest",
		series:  1<<3 | sized, symbols: noField, families: 3<<3 | sized,
		histograms: 4<<3 | sized, exemplars: 3<<3 | sized, metadata: noField, created: noField,
	}
	WriteV2 = &WriteVersion{
		Message: "io.prometheus.write.v2.Request",
		series:  5<<3 | sized, symbols: 4<<3 | sized, families: noField,
		histograms: 3<<3 | sized, exemplars: 4<<3 | sized, metadata: 5<<3 | sized, created: 6<<3 | varint,
	}
)

func (v *WriteVersion) other() *WriteVersion {
	if v == WriteV1 {
		return WriteV2
	}
	return WriteV1
}

// RemoteWrite is a request of Prometheus's remote write. It refers to the body that it was made from.
// docs/schema.md says what its series become.
type RemoteWrite struct {
	// Written is what the last Decode gave its sink.
	Written Written

	version *WriteVersion
	wire    string
	latest  int64
}

// Written counts points as remote write does. A stale marker counts as what it was sent as.
type Written struct{ Samples, Histograms, Exemplars int }

// FromRemoteWrite wraps a body that has been decompressed, and is not read yet. A sample after latest will be rejected.
func FromRemoteWrite(version *WriteVersion, body []byte, latest time.Time) *RemoteWrite {
	return &RemoteWrite{version: version, wire: asString(body), latest: latest.UnixMilli()}
}

// WireSize is the request's length as uncompressed protobuf.
func (r *RemoteWrite) WireSize() int { return len(r.wire) }

// Records counts the samples, histograms and exemplars, and the metadata of 1.0, without decoding them.
func (r *RemoteWrite) Records() (records int) {
	for f := (fields{rest: r.wire}); f.next(); {
		switch f.tag {
		case r.version.series:
			records += r.version.countPoints(f.text)
		case r.version.families:
			records++
		}
	}
	return records
}

func (v *WriteVersion) countPoints(series string) (points int) {
	for f := (fields{rest: series}); f.next(); {
		if f.tag == samplesField || f.tag == v.histograms || f.tag == v.exemplars {
			points++
		}
	}
	return points
}

// Decode passes the points to a sink. After an error, what the sink has taken must be dropped.
//
// A request from which nothing could be read is an error, unless it was empty.
func (r *RemoteWrite) Decode(sink record.Sink, budget Budget) (Outcome, error) {
	d := r.newDecoder(sink, budget)
	defer d.release()
	d.spend(byteCost * int64(len(r.wire)))
	d.readSymbols(r.wire)
	d.request(r.wire)
	r.Written = d.written
	switch {
	case d.failure != nil:
		return d.Outcome, d.failure
	case d.Records == 0 && len(d.Problems) > 0:
		return d.Outcome, errs.BadInput.Errorf("no sample could be stored: %s", d.describeProblems())
	default:
		return d.Outcome, nil
	}
}

// ServiceAt is the service of the series in a Problem's path. For an empty path it is the one that all series have.
// It is empty if there is none, and refers to the body.
func (r *RemoteWrite) ServiceAt(path string) (service string) {
	wanted, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(path, seriesList+"["), "]"))
	ofAll := path == ""
	if err != nil && !ofAll {
		return ""
	}
	const mostBytes = 16 << 20 // this is outside the request's budget, and only names a sender
	d := r.newDecoder(nil, Budget{Reserve: func(total int64) error {
		if total > mostBytes {
			return errs.TooLarge.Errorf("too many labels to name a service")
		}
		return nil
	}})
	defer d.release()
	d.readSymbols(r.wire)
	index := -1
	for f := (fields{rest: r.wire}); f.next(); {
		if f.tag != r.version.series {
			continue
		}
		index++
		if !ofAll && index != wanted {
			continue
		}
		d.readHeading(f.text)
		if d.failure != nil || service != "" && d.series.service != service {
			return ""
		}
		service = d.series.service
	}
	return service
}

// The lists of a request, as a Problem's path names them.
const seriesList, familiesList = "timeseries", "metadata"

// writeDecoder is one pass over one request.
type writeDecoder struct {
	Outcome
	meter
	version *WriteVersion
	sink    record.Sink
	latest  int64
	written Written

	// list and index are the place in the request, and series is what has been read there.
	list   string
	index  int
	series seriesHeading

	// service and metric are the groups that the sink has open. Neighbouring series mostly share them.
	service string
	metric  metricHeading

	writeScratch
}

// writeScratch is the memory that one request leaves to the next.
type writeScratch struct {
	symbols                []string
	labels, exemplarLabels labelList
	histogram              nativeHistogram
}

var writeDecoders = sync.Pool{New: func() any { return new(writeDecoder) }}

func (r *RemoteWrite) newDecoder(sink record.Sink, budget Budget) *writeDecoder {
	d := writeDecoders.Get().(*writeDecoder)
	d.version, d.latest, d.sink, d.Budget = r.version, r.latest, sink, budget
	return d
}

// release drops every reference to the request, and the memory of a rare large one.
func (d *writeDecoder) release() {
	const mostReserved = 16 << 20
	if d.reserved > mostReserved {
		return
	}
	clear(d.symbols)
	d.symbols = d.symbols[:0]
	d.labels.release()
	d.exemplarLabels.release()
	*d = writeDecoder{writeScratch: d.writeScratch}
	writeDecoders.Put(d)
}

// readSymbols is a pass of its own, since protobuf lets them follow the series.
func (d *writeDecoder) readSymbols(wire string) {
	if d.version.symbols == noField {
		return
	}
	for f := (fields{rest: wire}); d.failure == nil && f.next(); {
		if f.tag == d.version.symbols {
			d.spend(numberCost)
			d.symbols = append(d.symbols, f.text)
		}
	}
}

func (d *writeDecoder) request(wire string) {
	var series, families int
	other := d.version.other()
	f := fields{rest: wire}
	for d.failure == nil && f.next() {
		switch f.tag {
		case d.version.series:
			d.list, d.index = seriesList, series
			d.timeSeries(f.text)
			series++
		case d.version.families:
			d.list, d.index = familiesList, families
			d.family(f.text)
			families++
		case other.series, other.families:
			d.failure = errs.BadInput.Errorf("the body looks like a %s, and Content-Type says that it is a %s", other.Message, d.version.Message)
		default:
			if f.number() == 0 { // as in a run of zero bytes
				f.fail()
			}
		}
	}
	d.endResource()
	if f.broken && d.failure == nil {
		d.failure = errs.BadInput.Errorf("the %s is cut short, or is not protobuf", d.version.Message)
	}
}

// reject counts points that are left out. The cause must be safe for a terminal.
func (d *writeDecoder) reject(points int, cause string) {
	d.Rejected += points
	if len(d.Problems) == maxProblems {
		d.MoreProblems++
		return
	}
	if d.series.name != "" {
		cause = fmt.Sprintf("%s, in %s", cause, excerpt(d.series.name))
	}
	d.Problems = append(d.Problems, Problem{Path: fmt.Sprintf("%s[%d]", d.list, d.index), Cause: cause})
}

// failIfKnown takes a field that a message's own code does not. One with a number that the message has is of the wrong type.
func (f *fields) failIfKnown(lastNumber uint64) {
	if f.tag>>3 <= lastNumber {
		f.fail()
	}
}
