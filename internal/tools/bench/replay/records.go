package replay

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// The field numbers here are those of opentelemetry-proto.
const (
	keyOfPair, valueOfPair    = 1, 2
	stringOfValue, intOfValue = 1, 3
)

// recordsOfRequest leads through resources and scopes to spans, logs or metrics.
var recordsOfRequest = path{1, 2, 2}

// A layout says where a span or a log has what each pass changes.
type layout struct {
	traceID                       path
	ids, times, attributes, texts []path
}

var layouts = map[otlpdata.Signal]layout{
	otlpdata.Traces: {
		traceID:    path{1},
		ids:        []path{{1}, {2}, {4}, {13, 1}, {13, 2}},
		times:      []path{{7}, {8}, {11, 1}},
		attributes: []path{{9}, {11, 3}},
	},
	otlpdata.Logs: {
		traceID:    path{9},
		ids:        []path{{9}, {10}},
		times:      []path{{1}, {11}},
		attributes: []path{{6}},
		texts:      []path{{5, stringOfValue}},
	},
}

const (
	// shuffle is how far a trace can move among its neighbours, so that no two passes have one order.
	shuffle = time.Second
	// stretch is the share by which its durations can grow or shrink. They do so together, so children stay inside their parents.
	stretch = 0.25
)

// A moment is a time in a trace. A log without a trace is one by itself.
type moment struct {
	at    int
	trace uint64
	// traceEnd is counted from the start of the pass, and beforeEnd back from that. All are nanoseconds.
	traceEnd, beforeEnd int64
	// grain is the precision of the sender's clock.
	grain int64
}

func (m moment) render(buffer []byte, p pass) {
	end := p.start + m.traceEnd - int64(chance(m.trace, p.key)*float64(shuffle))
	at := end - int64(float64(m.beforeEnd)*(1-stretch+2*stretch*chance(p.key, m.trace)))
	binary.LittleEndian.PutUint64(buffer[m.at:], uint64(at-at%m.grain))
}

func grainOf(times []field) int64 {
	grain := int64(time.Millisecond)
	for _, t := range times {
		for t.fixed64()%grain != 0 {
			grain /= 10
		}
	}
	return grain
}

type record struct {
	field
	template int
	trace    uint64
	times    []field
}

// recordTemplates makes a template of each request of spans or logs, and says how long a pass is.
// The ends of the traces are moved together or apart until there are RowsPerSecond.
func recordTemplates(requests []otlpdata.Request) ([]template, time.Duration, error) {
	templates := make([]template, len(requests))
	var records []record
	var in layout
	seen := valueCounts{idWords: map[uint64]bool{}, values: map[string]map[string]bool{}}
	traceEnds := map[uint64]int64{}
	for i, request := range requests {
		body, err := request.MarshalProto()
		if err != nil {
			return nil, 0, err
		}
		templates[i], in = template{body: body, rows: request.Records()}, layouts[request.Signal]
		for f := range (field{bytes: body}).all(recordsOfRequest...) {
			r := record{f, i, uint64(len(records)), f.collect(in.times)}
			if traceID := f.first(in.traceID...).bytes; len(traceID) > 0 {
				r.trace = hashText(traceID)
			}
			records = append(records, r)
			for _, t := range r.times {
				traceEnds[r.trace] = max(traceEnds[r.trace], t.fixed64())
			}
			for _, whole := range f.collect(in.ids) {
				for _, word := range binaryIDs(whole) {
					templates[i].ids, seen.idWords[word.original] = append(templates[i].ids, word), true
				}
			}
			for _, pair := range f.collect(in.attributes) {
				seen.countAttribute(pair)
			}
		}
	}

	oldest, newest := int64(math.MaxInt64), int64(0)
	for _, end := range traceEnds {
		oldest, newest = min(oldest, end), max(newest, end)
	}
	passLength := time.Duration(len(records)) * time.Second / RowsPerSecond
	scale := float64(passLength) / float64(newest-oldest+1)
	for _, r := range records {
		t, end, grain := &templates[r.template], traceEnds[r.trace], grainOf(r.times)
		for _, f := range r.times {
			m := moment{f.at, r.trace, int64(float64(end-oldest) * scale), end - f.fixed64(), grain}
			t.moments, t.reach = append(t.moments, m), max(t.reach, time.Duration(m.traceEnd))
		}
		for _, pair := range r.collect(in.attributes) {
			t.ids = append(t.ids, seen.idsInAttribute(pair)...)
		}
		for _, text := range r.collect(in.texts) {
			t.ids = append(t.ids, seen.idsInText(text, true)...)
		}
	}
	return templates, passLength, nil
}
